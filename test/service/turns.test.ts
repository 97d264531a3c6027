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
