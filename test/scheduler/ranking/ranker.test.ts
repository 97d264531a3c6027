import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

const PLACE_IN_THREE_ENGINES = `
  import { Engine } from 'billet/engine';
  const { Memory } = WebAssembly;
  let asked = 0;
  WebAssembly.Memory = function (options) {
    asked++;
    if (process.argv[1] === 'no room') throw new RangeError('could not allocate memory');
    return new Memory(options);
  };
  const hosts = [4, 16, 8].map((total) => ({ name: 'h' + total, inventory: { VCPU: { total }, MEMORY_MB: { total } } }));
  const answers = [1, 2, 3].map(() => {
    const engine = new Engine({});
    engine.call('apply', { fleet: { hosts } });
    const [{ placements }] = engine.call('schedule', { requests: [{ instances: ['a'], flavor: { vcpus: 1, ram: 1 } }] });
    return [placements[0].host, engine.stats.plainRankings];
  });
  console.log(JSON.stringify({ asked, answers }));`;

const cases = [
  { name: 'room', asked: 3, plain: 0 },
  { name: 'no room', asked: 1, plain: 1 },
];

for (const { name, asked, plain } of cases) {
  test(`with ${name} for WebAssembly, engines ask for it ${asked} times and choose the same host`, () => {
    const args = ['--input-type=module', '-e', PLACE_IN_THREE_ENGINES, name];
    const output = execFileSync(process.execPath, args, { cwd: new URL('../../..', import.meta.url) });
    assert.deepEqual(JSON.parse(output), { asked, answers: Array(3).fill(['h16', plain]) });
  });
}
