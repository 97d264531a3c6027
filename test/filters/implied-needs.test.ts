import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, hostOf, place, verdictOn } from '../support/fixtures.js';
import { image, specs, testInvalid, testVerdicts } from './cases.js';

const inventory = { MEM_ENCRYPTION_CONTEXT: 1, CUSTOM_PMEM_NAMESPACE_4GB: 2 };
const hostWith = (traits) => engineOf({ hosts: [hostOf('h1', { traits, inventory })] });
const tpm = (...ends) => ends.map((end) => `COMPUTE_SECURITY_TPM_${end}`);
const encrypted = (more) => specs({ 'hw:mem_encryption': 'true', ...more });

const implied = [
  ['a TPM', specs({ 'hw:tpm_version': '1.2' }), tpm('1_2', 'TIS', 'SECRET_SECURITY_USER')],
  [
    "a TPM's model and secrets",
    {
      ...specs({ 'hw:tpm_secret_security': 'host' }),
      ...image({ hw_tpm_version: '2.0', hw_tpm_model: 'tpm-crb' }),
    },
    tpm('2_0', 'CRB', 'SECRET_SECURITY_HOST'),
  ],
  ['a model with no TPM', specs({ 'hw:tpm_model': 'tpm-crb', 'hw:tpm_secret_security': 'host' }), []],
  ['secure boot', image({ os_secure_boot: 'required' }), ['COMPUTE_SECURITY_UEFI_SECURE_BOOT']],
  ['optional secure boot', specs({ 'os:secure_boot': 'optional' }), []],
  [
    'stateless UEFI',
    image({ hw_firmware_type: 'uefi', hw_firmware_stateless: true }),
    ['COMPUTE_SECURITY_STATELESS_FIRMWARE'],
  ],
  ['a stateless BIOS', image({ hw_firmware_stateless: true }), []],
  ['encrypted memory', encrypted(), ['HW_CPU_X86_AMD_SEV']],
  ['SEV-ES', encrypted({ 'hw:mem_encryption_model': 'amd-sev-es' }), ['HW_CPU_X86_AMD_SEV_ES']],
  [
    "an image's SEV-SNP, with another spelling of true",
    { ...encrypted(), ...image({ hw_mem_encryption: 'yes', hw_mem_encryption_model: 'amd-sev-snp' }) },
    ['HW_CPU_X86_AMD_SEV_SNP'],
  ],
  ['a model with no encryption', specs({ 'hw:mem_encryption_model': 'amd-sev-es' }), []],
  ['emulated addresses', specs({ 'hw:maxphysaddr_mode': 'emulate' }), ['COMPUTE_ADDRESS_SPACE_EMULATED']],
  [
    "the host's addresses",
    image({ hw_maxphysaddr_mode: 'passthrough' }),
    ['COMPUTE_ADDRESS_SPACE_PASSTHROUGH'],
  ],
  [
    'devices on the socket',
    specs({ 'hw:pci_numa_affinity_policy': 'socket' }),
    ['COMPUTE_SOCKET_PCI_NUMA_AFFINITY'],
  ],
  ['an accelerator', specs({ 'accel:device_profile': 'fpga' }), ['COMPUTE_ACCELERATORS']],
  ['packed rings', image({ hw_virtio_packed_ring: 'True' }), ['COMPUTE_NET_VIRTIO_PACKED']],
  ['plain rings', specs({ 'hw:virtio_packed_ring': 'no' }), []],
  ['virtio sound', specs({ 'hw:sound_model': 'virtio' }), ['COMPUTE_SOUND_MODEL_VIRTIO']],
  ['other sound', specs({ 'hw:sound_model': 'ich9' }), []],
  [
    'an encrypted disk',
    specs({ 'hw:ephemeral_encryption': 'yes', 'hw:ephemeral_encryption_format': 'luks' }),
    ['COMPUTE_EPHEMERAL_ENCRYPTION', 'COMPUTE_EPHEMERAL_ENCRYPTION_LUKS'],
  ],
];
for (const [name, request, traits] of implied) {
  test(`implied traits: ${name} needs ${traits.join(', ') || 'none'}`, () => {
    assert.equal(verdictOn(hostWith(traits), 'h1', request), 'passes');
    for (const missing of traits) {
      const engine = hostWith(traits.filter((trait) => trait !== missing));
      assert.equal(verdictOn(engine, 'h1', request), `traits: lacks the trait ${missing}`);
    }
  });
}

testVerdicts('traits', specs({ 'hw:pci_numa_affinity_policy': 'socket' }), [
  [
    'a host that lists its sockets can keep devices on one',
    { host: { numa: [{ id: 0, socket: 0 }] } },
    'passes',
  ],
]);

test('implied resources: a context for encrypted memory, and a namespace for each label', () => {
  const host = hostOf('h1', {
    traits: ['HW_CPU_X86_AMD_SEV'],
    inventory,
    numa: [{ id: 0, shared_cpus: '0' }],
  });
  const { resources } = place(engineOf({ hosts: [host] }), encrypted({ 'hw:pmem': '4gb, 4GB,' }));
  assert.deepEqual(resources, { VCPU: 1, MEMORY_MB: 1024, ...inventory });
});

const SECURE_BOOT = 'COMPUTE_SECURITY_UEFI_SECURE_BOOT';
const keptFor = (trait) => ({ host: { traits: [trait] }, within: [{ [`trait:${trait}`]: 'required' }] });
testVerdicts('isolated_aggregates', { policy: { enable_isolated_aggregate_filtering: true } }, [
  [
    'secure boot admits a guest',
    { ...keptFor(SECURE_BOOT), ...specs({ 'os:secure_boot': 'required' }) },
    'passes',
  ],
  [
    'an accelerator does not, as in Nova',
    { ...keptFor('COMPUTE_ACCELERATORS'), ...specs({ 'accel:device_profile': 'fpga' }) },
    'is kept for guests that require COMPUTE_ACCELERATORS',
  ],
]);

const spec = (key) => `flavor.extra_specs.${key}`;
testInvalid('implied traits', [
  [
    'CRB on TPM 1.2',
    specs({ 'hw:tpm_version': '1.2', 'hw:tpm_model': 'tpm-crb' }),
    spec('hw:tpm_model'),
    /does not go with hw:tpm_version/,
  ],
  [
    'an unknown model of encryption',
    encrypted({ 'hw:mem_encryption_model': 'rot13' }),
    spec('hw:mem_encryption_model'),
    /one of amd-sev, /,
  ],
  [
    'an image that turns off what the flavor turns on',
    { ...encrypted(), ...image({ hw_mem_encryption: 'off' }) },
    'image.properties.hw_mem_encryption',
    /does not go with/,
  ],
  [
    'forbidding what is implied',
    specs({ 'hw:sound_model': 'virtio', 'trait:COMPUTE_SOUND_MODEL_VIRTIO': 'forbidden' }),
    spec('trait:COMPUTE_SOUND_MODEL_VIRTIO'),
    /does not go with hw:sound_model/,
  ],
]);

const narrow = { supported_instances: [['x86_64', 'kvm', 'hvm']], cpu_info: { maxphysaddr: { bits: 39 } } };
testVerdicts('ComputeCapabilitiesFilter', { host: narrow }, [
  ['addresses may be as wide as the host has', specs({ 'hw:maxphysaddr_bits': 39 }), 'passes'],
  [
    'and no wider',
    specs({ 'hw:maxphysaddr_bits': 40 }),
    'has cpu_info:maxphysaddr:bits "39", which does not match ">= 40"',
  ],
]);

const wide = (bits) => image({ hw_architecture: 'x86_64', hw_maxphysaddr_bits: bits });
testVerdicts('ImagePropertiesFilter', { host: narrow }, [
  ['addresses may be as wide as the host has', wide(39), 'passes'],
  ['and no wider', wide(40), 'has 39 address bits, and the image needs 40'],
  ['a host that reports no width passes', { ...wide(40), host: { ...narrow, cpu_info: {} } }, 'passes'],
]);
