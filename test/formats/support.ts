import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BilletError } from '../../src/model/errors.js';

export const directory = mkdtempSync(join(tmpdir(), 'billet-formats-'));
process.once('exit', () => rmSync(directory, { recursive: true }));

export function fileOf(name, contents) {
  const path = join(directory, name);
  writeFileSync(path, contents);
  return path;
}

export const withoutDirectory = (message) => message.replace(`${directory}/`, '');

/** The message of the BilletError that a read must end in. */
export async function refusal(reading) {
  const error = await reading.then(
    () => assert.fail('the file was accepted'),
    (thrown) => thrown,
  );
  assert.ok(error instanceof BilletError, error);
  return withoutDirectory(error.message);
}

export const pinnedGuest = {
  instance: 'ccafbbcb-b44f-4c19-b71d-f098ec0f78c5',
  host: 'h1',
  weight: 0,
  resources: {},
  flavor: { vcpus: 4, ram: 3072, extra_specs: { 'hw:cpu_sockets': '2', 'hw:cpu_threads': '2' } },
  numa: [
    {
      id: 0,
      host_node: 8,
      vcpus: '0,2',
      memory_mb: 2048,
      page_size_kb: 2048,
      pinning: [
        [0, 2],
        [2, 22],
      ],
    },
    {
      id: 1,
      host_node: 0,
      vcpus: '1,3',
      memory_mb: 1024,
      page_size_kb: 4,
      pinning: [[3, 0]],
      host_cpus: '4-5',
    },
  ],
  devices: [{ address: '0000:3B:00.1' }],
  emulator_cpus: '9',
};

export const plainGuest = {
  instance: 'vm-1',
  host: 'h1',
  weight: 0,
  resources: {},
  flavor: { vcpus: 6, ram: 512 },
};
