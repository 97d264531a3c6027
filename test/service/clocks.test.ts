import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NODE_RUNTIME } from '../../src/service/runtime.js';
import { serve } from './fixtures.js';

const HOUR_MS = 3_600_000;

for (const [way, stepMs] of Object.entries({ forward: HOUR_MS, back: -HOUR_MS })) {
  test(`a host goes down by the time that has passed, though the wall clock is set ${way}`, async (t) => {
    const clocks = { elapsed: 0, wall: 2 * HOUR_MS };
    const runtime = {
      ...NODE_RUNTIME,
      now: () => performance.now() + clocks.elapsed,
      wallClock: () => clocks.wall,
    };
    const { service } = await serve(t, { runtime });
    const isUp = () => {
      service.engine.tick();
      return service.engine.call('list', { kind: 'hosts', names: ['h1'] }).items[0].up;
    };
    await service.call('heartbeat', { hosts: [{ name: 'h1' }] });
    clocks.wall += stepMs;
    assert.equal(isUp(), true);
    clocks.elapsed += 60_000;
    assert.equal(isUp(), false);
  });
}
