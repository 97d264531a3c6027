import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Turns } from '../../src/service/turns.js';

/** The order in which runners take their steps, on a clock that only steps move. */
function orderOf(...jobs) {
  let now = 0;
  const deferred = [];
  const turns = new Turns({ now: () => now, defer: (task) => deferred.push(task) }, assert.ifError);
  let order = '';
  for (const { name, steps, stepMs } of jobs) {
    let left = steps;
    turns.offer({
      get runnable() {
        return left > 0;
      },
      step() {
        left--;
        now += stepMs;
        order += name;
      },
    });
  }
  while (deferred.length > 0) deferred.shift()();
  return order;
}

test('runners with like steps take turns', () => {
  assert.equal(orderOf({ name: 'a', steps: 4, stepMs: 1 }, { name: 'b', steps: 3, stepMs: 1 }), 'abababa');
});

test('small calls that queued behind a long step all run before the next one', () => {
  const order = orderOf({ name: 'L', steps: 2, stepMs: 30 }, { name: 's', steps: 60, stepMs: 0.05 });
  assert.equal(order, `L${'s'.repeat(60)}L`);
});

test('a flood of small calls does not shut a long one out', () => {
  const order = orderOf({ name: 'L', steps: 2, stepMs: 30 }, { name: 's', steps: 1000, stepMs: 0.05 });
  assert.ok(order.lastIndexOf('L') < 600);
});

/** When a scan takes its steps, on a clock that steps and timers move. */
function timesOf({ steps, stepMs, writesUntil }) {
  let now = 0;
  const tasks = [];
  const after = (ms, task) => tasks.push({ at: now + ms, task });
  const turns = new Turns({ now: () => now, defer: (task) => after(0, task), after }, assert.ifError);
  const times = [];
  const scan = {
    get runnable() {
      return times.length < steps;
    },
    get isInTheWay() {
      return now < writesUntil;
    },
    step() {
      times.push(now);
      now += stepMs;
    },
  };
  turns.offer(scan);
  while (tasks.length > 0) {
    turns.offer(scan); // As each commit does. It must not cut a rest short.
    const { at, task } = tasks.shift();
    now = Math.max(now, at);
    task();
  }
  return times;
}

const RESTS = [
  { name: 'a scan alone never rests', stepMs: 10, writesUntil: 0, times: [0, 10, 20, 30] },
  {
    name: 'beside writes it takes a quarter of the time',
    stepMs: 10,
    writesUntil: Infinity,
    times: [0, 40, 80],
  },
  {
    name: 'short steps save up for one rest',
    stepMs: 0.25,
    writesUntil: Infinity,
    times: [0, 0.25, 2.5, 2.75],
  },
  { name: 'a rest has a limit', stepMs: 1000, writesUntil: Infinity, times: [0, 1050, 2100] },
  { name: 'it stops resting when the writes end', stepMs: 10, writesUntil: 45, times: [0, 40, 50, 60] },
];

for (const { name, times, ...scan } of RESTS) {
  test(name, () => assert.deepEqual(timesOf({ steps: times.length, ...scan }), times));
}
