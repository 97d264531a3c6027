import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ailmentOf } from '../../src/console/vitals/panel.js';
import { Scrape } from '../../src/console/vitals/scrape.js';
import { RecentScrapes, Span } from '../../src/console/vitals/span.js';
import { Trend } from '../../src/console/vitals/trend.js';
import { daemonFor } from '../server/in-process.js';
import { guests } from '../server/support.js';

function scrape(seconds, { placed = 0, startedAt = 1, buckets = [] }) {
  const lines = [
    'revision 1',
    `process_start_time_seconds ${startedAt}`,
    `placed ${placed}`,
    ...buckets.map((count, at) => `time_bucket{le="${[1, 2, '+Inf'][at]}",op="a"} ${count}`),
    'time_bucket{le="1",op="another"} 1000',
  ];
  return new Scrape(lines.map((line) => `billet_${line}\n`).join(''), seconds * 1000);
}

test("a daemon's own metrics give its rates, latency and state", async (t) => {
  const daemon = await daemonFor(t);
  const read = async (at) => new Scrape(await (await fetch(`${daemon.http}/metrics`)).text(), at);
  const before = await read(0);
  assert.equal((await read(0)).stateVersion, before.stateVersion);
  const requests = [...guests('a', 'b', 'c').requests, { instances: ['d'], flavor: 'huge' }];
  await daemon.service.call('schedule', { requests });
  const after = await read(2000);

  const span = new Span(before, after);
  assert.equal(span.perSecond('instances_placed_total'), 1.5);
  assert.equal(span.perSecond('requests_total', { outcome: 'no_valid_host' }), 0.5);
  assert.ok(span.quantile(0.99, 'call_duration_seconds', { op: 'schedule' }) > 0);
  assert.equal(after.by('class', 'resource_used').get('MEMORY_MB'), 3072);
  assert.notEqual(after.stateVersion, before.stateVersion);
  assert.ok(after.startedAt > 0);
});

test('a daemon that answers may still be unwell', async (t) => {
  const text = await (await fetch(`${(await daemonFor(t)).http}/metrics`)).text();
  const ailment = (from = '', to = '') => ailmentOf(new Scrape(text.replace(`\n${from}`, `\n${to}`), 0));
  assert.equal(ailment(), '');
  assert.match(ailment('billet_ready 1', 'billet_ready 0'), /not taking calls/);
  assert.match(ailment('billet_has_leader 1', 'billet_has_leader 0'), /no leader/);
  assert.match(ailment('billet_follower_lag_seconds 0', 'billet_follower_lag_seconds 9'), /behind/);
});

test("a proxy's page is not taken for an idle daemon", () => {
  assert.throws(() => new Scrape('<html>Sign in</html>', 0), /not billet's daemon/);
});

const quantiles = [
  { name: 'in the first bucket', from: [], to: [4, 4, 4], share: 0.5, seconds: 0.5 },
  { name: 'in a later bucket', from: [], to: [2, 10, 10], share: 0.6, seconds: 1.5 },
  { name: 'of the new calls alone', from: [90, 90, 90], to: [90, 94, 94], share: 0.5, seconds: 1.5 },
  { name: 'past the last bound', from: [], to: [0, 0, 3], share: 0.99, seconds: 2 },
  { name: 'of no new calls', from: [5, 5, 5], to: [5, 5, 5], share: 0.5, seconds: undefined },
  { name: 'of an op that was never called', from: [], to: [], share: 0.5, seconds: undefined },
];

for (const { name, from, to, share, seconds } of quantiles) {
  test(`a quantile ${name}`, () => {
    const span = new Span(scrape(0, { buckets: from }), scrape(1, { buckets: to }));
    assert.equal(span.quantile(share, 'time', { op: 'a' }), seconds);
  });
}

test('a rate covers ten seconds, spans a pause, and starts again with the daemon', () => {
  const recent = new RecentScrapes();
  const rate = (seconds, counters) => recent.spanTo(scrape(seconds, counters))?.perSecond('placed');
  assert.equal(rate(0, { placed: 0 }), undefined);
  assert.equal(rate(5, { placed: 100 }), 20);
  assert.equal(rate(10, { placed: 100 }), 10);
  assert.equal(rate(15, { placed: 100 }), 0);
  assert.equal(rate(115, { placed: 400 }), 3);
  assert.equal(rate(117, { placed: 2, startedAt: 116 }), undefined);
  assert.equal(rate(119, { placed: 4, startedAt: 116 }), 1);
});

test('a trend is broken where nothing is known, and forgets after five minutes', () => {
  const trend = new Trend();
  const points = { 0: 10, 6: 5, 12: undefined, 18: 0, 60: 5 };
  for (const [seconds, value] of Object.entries(points)) trend.add(seconds * 1000, value);
  assert.equal(trend.path, 'M0.0 0.0h0L10.0 50.0M30.0 100.0h0M100.0 50.0h0');
  trend.add(301_000, 1);
  assert.equal(trend.peak, 5);
});
