// Starts a rendered domain under libvirt and QEMU, and reads from its memory what its firmware tells it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { formatCpuset } from '../../src/model/cpuset.js';
import { renderDomain } from '../../src/formats/libvirt.js';

// An embedded driver needs no daemon, and keeps all its state in one folder. Root's would need libvirt's account.
const NOBODY = 65_534;
const account = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
const root = mkdtempSync(join(tmpdir(), 'billet-qemu-'));
after(() => rmSync(root, { recursive: true }));
if (account.uid) chownSync(root, NOBODY, NOBODY);
mkdirSync(join(root, 'etc'));
writeFileSync(join(root, 'etc/qemu.conf'), 'stdio_handler = "file"\n');

/** One virsh for all the commands, since the driver lives in it. `end` gives all that it printed. */
function startVirsh() {
  const options = { ...account, cwd: root, env: { PATH: process.env.PATH, HOME: root }, timeout: 90_000 };
  const running = promisify(execFile)('virsh', ['-q', '-c', `qemu:///embed?root=${root}`], options);
  const printed = running.then(
    ({ stdout, stderr }) => stdout + stderr,
    ({ message }) => message,
  );
  const { stdin } = running.child;
  stdin.on('error', () => {});
  return { send: (command) => stdin.write(`${command}\n`), end: () => (stdin.end(), printed) };
}

const firstAllowed = (what) =>
  Number(new RegExp(`${what}_allowed_list:\\s*(\\d+)`).exec(readFileSync('/proc/self/status', 'utf8'))[1]);
const [cpu, host_node] = ['Cpus', 'Mems'].map(firstAllowed);
const MEMORY_MB = 96;
const guest = {
  instance: 'two-cells',
  flavor: { vcpus: 3, ram: MEMORY_MB },
  // Both are on one node, since this machine may have no other.
  numa: [
    {
      id: 0,
      host_node,
      vcpus: '0,2',
      memory_mb: 64,
      pinning: [
        [0, cpu],
        [2, cpu],
      ],
    },
    { id: 1, host_node, vcpus: '1', memory_mb: 32, host_cpus: String(cpu) },
  ],
};

/** The cells in ACPI's System Resource Affinity Table, once the firmware has put that in memory. */
function cellsIn(memory) {
  const start = memory.indexOf('SRAT', memory.length - 2 ** 20);
  if (start < 0) return undefined;
  const cells = [];
  for (let at = start + 48; at < start + memory.readUInt32LE(start + 4); at += memory[at + 1]) {
    const cell = (cells[memory[at + 2]] ??= { cpus: [], bytes: 0 });
    if (memory[at] === 0) cell.cpus.push(memory[at + 3]);
    else cell.bytes += memory.readUInt32LE(at + 16);
  }
  return cells.map(({ cpus, bytes }) => [formatCpuset(cpus), Math.round(bytes / 2 ** 20)]);
}

test('a guest boots with its pins, and is told of its cells', async () => {
  // Emulation works where KVM is not to be had.
  const xml = renderDomain(guest).replace('type="kvm"', 'type="qemu"');
  writeFileSync(join(root, 'domain.xml'), xml);
  const filename = join(root, 'memory');
  const save = JSON.stringify({
    execute: 'pmemsave',
    arguments: { val: 0, size: MEMORY_MB * 2 ** 20, filename },
  });

  const virsh = startVirsh();
  virsh.send('create --validate domain.xml');
  virsh.send(`vcpuinfo --pretty ${guest.instance}`);
  let cells;
  for (let tries = 0; tries < 60 && !cells; tries++) {
    virsh.send(`qemu-monitor-command ${guest.instance} '${save}'`);
    await setTimeout(1000);
    const memory = existsSync(filename) ? readFileSync(filename) : [];
    if (memory.length === MEMORY_MB * 2 ** 20) cells = cellsIn(memory);
  }
  virsh.send(`destroy ${guest.instance}`);
  const printed = await virsh.end();

  assert.deepEqual(
    cells,
    [
      ['0,2', 64],
      ['1', 32],
    ],
    `the guest was told ${JSON.stringify(cells)}\n${printed}`,
  );
  const affinities = Array.from(printed.matchAll(/CPU Affinity: +(\S+)/g), ([, cpus]) => Number(cpus));
  assert.deepEqual(affinities, [cpu, cpu, cpu]);
});
