<capabilities>
  <host>
    <cpu>
      <arch>x86_64</arch>
      <model>Cascadelake-Server</model>
      <vendor>Intel</vendor>
    </cpu>
    <topology>
      <cells num='2'>
        <cell id='0'>
          <memory unit='KiB'>16777216</memory>
          <pages unit='KiB' size='4'>3670016</pages>
          <pages unit='KiB' size='2048'>1024</pages>
          <cpus num='4'>
            <cpu id='0' socket_id='0' core_id='0' siblings='0,4'/>
            <cpu id='1' socket_id='0' core_id='1' siblings='1,5'/>
            <cpu id='4' socket_id='0' core_id='0' siblings='0,4'/>
            <cpu id='5' socket_id='0' core_id='1' siblings='1,5'/>
          </cpus>
        </cell>
        <cell id='1'>
          <memory unit='KiB'>16777216</memory>
          <pages unit='KiB' size='4'>3670016</pages>
          <pages unit='KiB' size='2048'>1024</pages>
          <cpus num='4'>
            <cpu id='2' socket_id='1' core_id='0' siblings='2,6'/>
            <cpu id='3' socket_id='1' core_id='1' siblings='3,7'/>
            <cpu id='6' socket_id='1' core_id='0' siblings='2,6'/>
            <cpu id='7' socket_id='1' core_id='1' siblings='3,7'/>
          </cpus>
        </cell>
      </cells>
    </topology>
  </host>
  <guest>
    <os_type>hvm</os_type>
    <arch name='x86_64'>
      <domain type='qemu'/>
      <domain type='kvm'/>
    </arch>
  </guest>
</capabilities>
