// The package's exports as a user imports them: built, by name, and in a process of their own.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';

const ROOT = new URL('../../', import.meta.url);

/** Runs a module's body, and gives back what it returns and the native addons that it loaded. */
async function run(body, flags = []) {
  const source = `
    const result = await (async () => { ${body} })();
    const addons = process.report.getReport().sharedObjects.filter((path) => path.endsWith('.node'));
    console.log(JSON.stringify({ result, addons }));`;
  const args = [...flags, '--input-type=module', '--eval', source];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT, timeout: 60_000 });
  return JSON.parse(stdout);
}

const PLACE_AND_RESTART = `
  const { BilletError, Engine, SavedState } = await import('billet/engine');
  const saved = new SavedState();
  const engine = new Engine({ onEntry: (entry) => saved.replay(entry) });
  const inventory = { PCPU: { total: 1 }, MEMORY_MB: { total: 1024 } };
  const numa = [{ id: 0, memory_mb: 1024, dedicated_cpus: '5' }];
  engine.call('apply', { fleet: { hosts: [{ name: 'h1', inventory, numa }] } });
  const flavor = { vcpus: 1, ram: 512, extra_specs: { 'hw:cpu_policy': 'dedicated' } };
  engine.call('schedule', { requests: [{ instances: ['a'], flavor }] });
  const restarted = new Engine({ saved });
  const [{ host, numa: [{ pinning }] }] = restarted.call('allocations', {}).allocations;
  try {
    restarted.call('remove', { hosts: ['h1'] });
  } catch (error) {
    return { host, pinning, reason: error instanceof BilletError && error.reason };
  }`;

// Without the flag too, since a library may catch the failure to load an addon and carry on.
for (const flags of [['--no-addons'], []]) {
  test(`billet/engine places a guest and loads no native addon, under node ${flags}`.trim(), async () => {
    assert.deepEqual(await run(PLACE_AND_RESTART, flags), {
      result: { host: 'h1', pinning: [[0, 5]], reason: 'host_in_use' },
      addons: [],
    });
  });
}

test('an addon is seen when one is loaded', async () => {
  const { addons } = await run(`await import('lmdb');`);
  assert.ok(addons.some((path) => path.includes('lmdb')));
});

test('billet/client imports by name, and throws the same class of error as the engine', async () => {
  const { result } = await run(`
    const [client, engine] = await Promise.all([import('billet/client'), import('billet/engine')]);
    return [typeof client.Client.connect, client.BilletError === engine.BilletError];`);
  assert.deepEqual(result, ['function', true]);
});

test('each export has its types', () => {
  const { exports } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'));
  for (const name of ['./engine', './client'])
    assert.ok(existsSync(new URL(exports[name].types, ROOT)), name);
});
