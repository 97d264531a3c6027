import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pinnedFlavorOf } from '../../support/fixtures.js';
import { Cloud, gist, hostsOf, pinnedHostOf } from './support.js';

const retry = (cloud, attempt) => cloud.call('retry', { instance: 'a', attempt }).placement;
const failure = (cloud, attempt) => gist(cloud.error('retry', { instance: 'a', attempt }));

test('retry: swaps the claim to an untried host, up to max_attempts, across restarts', () => {
  const cloud = new Cloud({ hosts: hostsOf(4) });
  cloud.boot('a');
  assert.equal(retry(cloud, 1).host, 'h2');
  cloud.restart();
  assert.equal(retry(cloud, 2).host, 'h3');
  assert.equal(failure(cloud, 3), 'no_valid_host max_attempts');
  assert.deepEqual(
    ['h1', 'h2', 'h3', 'h4'].map((host) => cloud.used(host)),
    [0, 0, 1, 0],
  );
});

test('retry: the same attempt is a resend, and an earlier one a conflict', () => {
  const cloud = new Cloud({ hosts: hostsOf(3) });
  cloud.boot('a');
  const placement = retry(cloud, 5);
  cloud.unchangedBy(() => assert.deepEqual(retry(cloud, 5), placement));
  assert.equal(failure(cloud, 4), 'conflict stale_attempt attempt');
  assert.deepEqual(cloud.boot('a'), placement);
});

test('retry: keeps the whole request, and the old claim if nothing else fits', () => {
  const cloud = new Cloud({ hosts: hostsOf(3) });
  cloud.boot('a', { among: ['h1', 'h3'] });
  assert.equal(retry(cloud, 1).host, 'h3');
  assert.equal(failure(cloud, 2), 'no_valid_host never_fits');
});

test('retry: chooses pins and alternates afresh, and keeps the deadline', () => {
  const cloud = new Cloud({ hosts: ['1', '2', '3'].map((cpu) => pinnedHostOf(`h${cpu}`, cpu)) });
  const first = cloud.boot('a', { flavor: pinnedFlavorOf(), alternates: 2, hold_ms: 1000 });
  cloud.pass(500);
  const { numa, alternates, expires_at } = retry(cloud, 1);
  assert.deepEqual([numa[0].pinning, alternates, expires_at], [[[0, 2]], ['h3'], first.expires_at]);
  cloud.pass(500);
  assert.deepEqual([cloud.ids(), cloud.used('h2', 'PCPU')], [[], 0]);
});

test('retry: does not need a dataset that the guest only preferred', () => {
  const cloud = new Cloud({ hosts: hostsOf(2), datasets: [{ name: 'logs' }] });
  cloud.boot('a', { datasets: [{ name: 'logs' }] });
  cloud.call('remove', { datasets: ['logs'] });
  assert.equal(retry(cloud, 1).host, 'h2');
});

test('retry: refuses a guest that is unknown or moving', () => {
  const cloud = new Cloud({ hosts: hostsOf(3) });
  assert.equal(failure(cloud, 1), 'not_found unknown_instance instance');
  cloud.boot('a');
  cloud.call('move', { instance: 'a', kind: 'migrate' });
  assert.equal(failure(cloud, 1), 'conflict move_open instance');
});

test('retry: leaves alone a guest that has run, also after a restart', () => {
  const cloud = new Cloud({ hosts: hostsOf(4) });
  cloud.adopt('adopted', 'h1');
  cloud.boot('moved');
  cloud.call('retry', { instance: 'moved', attempt: 1 });
  const { host } = cloud.call('move', { instance: 'moved', kind: 'migrate' }).placement;
  cloud.call('confirm', { instances: ['moved'] });
  cloud.restart();
  assert.equal(cloud.call('retry', { instance: 'moved', attempt: 1 }).placement.host, host);
  for (const instance of ['adopted', 'moved']) {
    assert.equal(gist(cloud.error('retry', { instance, attempt: 2 })), 'conflict has_run instance');
  }
});
