# An example fleet: eight hosts in two zones of two racks each.
#
#   billet serve --fleet config/fleet.yaml
#
# Memory is in MiB, disk in GiB and page sizes in KiB.

hosts:
  # Shared hosts sell each CPU four times over. `&shared` names this one, and `<<: *shared` copies it.
  - &shared
    name: shared-a1
    labels: { topology.kubernetes.io/zone: zone-a, rack: a1 }
    inventory:
      VCPU: { total: 64, allocation_ratio: 4 }
      MEMORY_MB: { total: 262144, reserved: 4096 }
      DISK_GB: { total: 4000 }
    traits: [HW_CPU_X86_AVX2]
    supported_instances: [[x86_64, kvm, hvm]]
  - <<: *shared
    name: shared-a2
    labels: { topology.kubernetes.io/zone: zone-a, rack: a2 }
  - <<: *shared
    name: shared-b1
    labels: { topology.kubernetes.io/zone: zone-b, rack: b1 }
  - <<: *shared
    name: shared-b2
    labels: { topology.kubernetes.io/zone: zone-b, rack: b2 }

  # Pinned hosts have two NUMA nodes of eight cores. The first core of each is shared, the rest are dedicated.
  - &pinned
    name: pinned-a1
    labels: { topology.kubernetes.io/zone: zone-a, rack: a1 }
    inventory:
      VCPU: { total: 4, allocation_ratio: 4 }
      PCPU: { total: 28 }
      MEMORY_MB: { total: 131072, reserved: 4096 }
      DISK_GB: { total: 2000 }
    traits: [HW_CPU_X86_AVX2, HW_CPU_HYPERTHREADING]
    supported_instances: [[x86_64, kvm, hvm]]
    numa:
      - id: 0
        memory_mb: 65536
        shared_cpus: 0,16
        dedicated_cpus: 1-7,17-23
        siblings: ['0,16', '1,17', '2,18', '3,19', '4,20', '5,21', '6,22', '7,23']
        pages: [{ size_kb: 2048, total: 8192 }]
      - id: 1
        memory_mb: 65536
        shared_cpus: 8,24
        dedicated_cpus: 9-15,25-31
        siblings: ['8,24', '9,25', '10,26', '11,27', '12,28', '13,29', '14,30', '15,31']
        pages: [{ size_kb: 2048, total: 8192 }]
  - <<: *pinned
    name: pinned-a2
    labels: { topology.kubernetes.io/zone: zone-a, rack: a2 }
  - <<: *pinned
    name: pinned-b1
    labels: { topology.kubernetes.io/zone: zone-b, rack: b1 }

  # The same machine with a GPU on each node.
  - <<: *pinned
    name: gpu-b2
    labels: { topology.kubernetes.io/zone: zone-b, rack: b2 }
    devices:
      - { address: '0000:3b:00.0', vendor_id: 10de, product_id: 20b5, numa_node: 0 }
      - { address: '0000:af:00.0', vendor_id: 10de, product_id: 20b5, numa_node: 1 }

aggregates:
  - { name: zone-a, availability_zone: zone-a, hosts: [shared-a1, shared-a2, pinned-a1, pinned-a2] }
  - { name: zone-b, availability_zone: zone-b, hosts: [shared-b1, shared-b2, pinned-b1, gpu-b2] }
  - { name: shared, metadata: { pinned: 'false' }, hosts: [shared-a1, shared-a2, shared-b1, shared-b2] }
  - { name: pinned, metadata: { pinned: 'true' }, hosts: [pinned-a1, pinned-a2, pinned-b1, gpu-b2] }

flavors:
  - name: m1.small
    vcpus: 1
    ram: 2048
    disk: 20
    extra_specs: &on-shared-hosts
      aggregate_instance_extra_specs:pinned: 'false'
  - { name: m1.medium, vcpus: 2, ram: 4096, disk: 40, extra_specs: *on-shared-hosts }
  - { name: m1.large, vcpus: 4, ram: 8192, disk: 80, extra_specs: *on-shared-hosts }
  - name: m1.pinned
    vcpus: 8
    ram: 8192
    disk: 40
    extra_specs:
      hw:cpu_policy: dedicated
  - name: m1.huge-pages
    vcpus: 8
    ram: 16384
    disk: 40
    extra_specs:
      hw:cpu_policy: dedicated
      hw:numa_nodes: 2
      hw:mem_page_size: 2MB
  # Its alias belongs to the configuration: pci_aliases: [{name: a100, vendor_id: 10de, product_id: 20b5}]
  - name: g1.a100
    vcpus: 8
    ram: 32768
    disk: 200
    extra_specs:
      hw:cpu_policy: dedicated
      pci_passthrough:alias: a100:1

images:
  - { name: debian-12, disk_format: qcow2, properties: { hw_architecture: x86_64 } }

server_groups:
  - { name: web, policy: anti-affinity } # no two on one host
  - { name: db, policy: anti-affinity, scope: rack } # no two in one rack
  - { name: cache, policy: soft-affinity } # together if they fit
