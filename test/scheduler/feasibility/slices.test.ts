import assert from 'node:assert/strict';
import { test } from 'node:test';
import { JobCompiler } from '../../../src/scheduler/feasibility/jobs.js';
import { TaskPerformer } from '../../../src/scheduler/feasibility/task.js';
import { engineOf, flavorOf, hostOf } from '../../support/fixtures.js';
import { finish } from './runners.js';

const hosts = Array.from({ length: 100 }, (_, at) =>
  hostOf(`h${at}`, { inventory: { MEMORY_MB: 1024 + at }, labels: { odd: at % 2 } }),
);
const names = ['or', ...hosts.slice(10, 90).map(({ name }) => ['=', '$host', name])];
const asking = (least, id) => ({
  instances: [id],
  flavor: flavorOf(1, 600),
  node_selector: { odd: 1 },
  hints: { query: JSON.stringify(['and', ['>=', '$free_ram_mb', least], names]) },
});

test('scans that give way after every host answer as whole ones do, and a heavy query tells full from never', async () => {
  let tasks = 0;
  const performer = new TaskPerformer(new JobCompiler([]), -1);
  const runner = { workers: 2, run: async (task) => (tasks++, performer.perform(task)) };
  const [sliced, whole] = [{ runner, poolMinHosts: 1 }, {}].map((options) =>
    engineOf({ hosts }, {}, options),
  );
  const requests = [asking(1112, 'a'), asking(1112, 'b'), asking(1114, 'c')];
  const calls = [
    ['capacity', { request: asking(1050, 'a') }],
    ['schedule', { requests }],
  ];
  let answer;
  for (const [op, args] of calls)
    assert.deepEqual((answer = await finish(sliced.start(op, args))), whole.call(op, args));
  assert.deepEqual(
    answer.map(({ placements, error }) => placements?.[0].host ?? error.reason),
    ['h89', 'full', 'never_fits'],
  );
  assert.ok(tasks > hosts.length);
});
