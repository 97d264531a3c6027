import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Engine } from '../../../src/engine/index.js';
import { parseConfig } from '../../../src/formats/config-file.js';
import { place } from '../../support/fixtures.js';
import { example, fixture, hostFrom, imported } from './support.js';

const machine = example('cloud/cn2/capabilities.xml');
const summary = fixture('lscpu.txt');
const conf = '[DEFAULT]';
const libvirt = (lines) => `[libvirt]\n${lines}`;
const hypervisor = (hypervisor_type) => ({
  hypervisors: [
    { id: 1, hypervisor_hostname: 'h', hypervisor_type, cpu_info: { arch: 'x86_64', features: ['sse4.2'] } },
  ],
});

// The files, the traits that the host must have, and those that it must not.
const cases = [
  [
    'an x86 host',
    { machine, conf },
    'HW_ARCH_X86_64 COMPUTE_ARCH_X86_64 COMPUTE_STORAGE_BUS_IDE',
    'HW_ARCH_AARCH64',
  ],
  [
    'an Arm host',
    { machine: machine.replaceAll('x86_64', 'aarch64'), conf },
    'HW_ARCH_AARCH64 COMPUTE_VIOMMU_MODEL_SMMUV3',
    'COMPUTE_ARCH_X86_64 COMPUTE_STORAGE_BUS_IDE',
  ],
  [
    "lscpu's flags",
    { summary, conf },
    'HW_CPU_X86_AESNI HW_CPU_X86_BMI HW_CPU_X86_INTEL_VMX',
    'HW_CPU_X86_AVX512F',
  ],
  ['a named CPU model', { summary, conf: libvirt('cpu_mode = custom') }, 'COMPUTE_NODE', 'HW_CPU_X86_AVX2'],
  [
    'a listed hypervisor',
    { list: hypervisor('QEMU') },
    'HW_CPU_X86_SSE42 COMPUTE_IMAGE_TYPE_QCOW2',
    'COMPUTE_SECURITY_TPM_2_0',
  ],
  [
    'an emulated TPM',
    { machine, conf: libvirt('swtpm_enabled = true\nsupported_tpm_secret_security = host') },
    'COMPUTE_SECURITY_TPM_2_0 COMPUTE_SECURITY_TPM_SECRET_SECURITY_HOST',
    'COMPUTE_SECURITY_TPM_SECRET_SECURITY_USER',
  ],
  [
    'Ceph, with images left as they are',
    { machine, conf: `[DEFAULT]\nforce_raw_images = false\n${libvirt('images_type = rbd')}` },
    'COMPUTE_IMAGE_TYPE_RAW',
    'COMPUTE_IMAGE_TYPE_QCOW2',
  ],
  [
    "Placement's own list",
    { machine, conf, placement: { traits: ['CUSTOM_A'] } },
    'CUSTOM_A',
    'COMPUTE_NODE',
  ],
  ['a machine without Nova', { machine }, 'HW_CPU_HYPERTHREADING', 'COMPUTE_NODE'],
  [
    'another driver',
    { machine, conf: '[DEFAULT]\ncompute_driver = zvm.ZVMDriver' },
    'HW_CPU_HYPERTHREADING',
    'COMPUTE_NODE',
  ],
  [
    'another hypervisor',
    { machine, conf, list: hypervisor('ironic') },
    'HW_CPU_HYPERTHREADING',
    'COMPUTE_NODE',
  ],
];
for (const [name, files, present, absent] of cases) {
  test(`traits of ${name}`, async () => {
    const { traits } = await hostFrom(files);
    assert.equal(
      `${present} ${absent}`
        .split(' ')
        .filter((trait) => traits.includes(trait))
        .join(' '),
      present,
    );
  });
}

test("an ordinary image passes Nova's prefilters on an imported host (Nova 2062425)", async () => {
  const text = '[scheduler]\nimage_metadata_prefilter = true\nquery_placement_for_image_type_support = true';
  const engine = new Engine({ policy: parseConfig({ name: 'nova.conf', text }).config.policy });
  engine.call('apply', { fleet: (await imported({ machine, text }, { name: 'h' })).fleet });
  const properties = {
    hw_architecture: 'x86_64',
    hw_disk_bus: 'scsi',
    hw_vif_model: 'virtio',
    hw_video_model: 'vga',
  };
  const request = { flavor: { vcpus: 1, ram: 512 }, image: { disk_format: 'qcow2', properties } };
  assert.equal(place(engine, request).host, 'h');
});
