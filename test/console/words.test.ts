import assert from 'node:assert/strict';
import { test } from 'node:test';
import { amount, duration, figure, percent, problemWith, shareOf } from '../../src/console/words.js';

const share = (used, capacity) => percent(shareOf({ used, capacity }));

const cases = [
  ['an empty host', share(0, 8), '0%'],
  ['one guest on a huge host', share(1, 1000), '<1%'],
  ['a host with a little left', share(999, 1000), '>99%'],
  ['a full host', share(8, 8), '100%'],
  ['a host just over', share(1001, 1000), '>100%'],
  ['a host twice over', share(16, 8), '200%'],
  ['a claim on a resource that has gone', share(2, 0), '>100%'],
  ['nothing of nothing', share(0, 0), '0%'],
  ['a count', figure(1_234_567), '1,234,567'],
  ['a slow rate', figure(0.12345), '0.123'],
  ['memory', amount('MEMORY_MB', 1536), '1.5 GiB'],
  ['disk', amount('DISK_GB', 2048), '2 TiB'],
  ['a custom class', amount('CUSTOM_X', 2048), '2,048'],
  ['microseconds', duration(0.00025), '250 µs'],
  ['milliseconds', duration(0.0123), '12.3 ms'],
  ['seconds', duration(2.5), '2.5 s'],
  ['a debt of memory', amount('MEMORY_MB', -2048), '-2 GiB'],
  ['a message that starts with a key', problemWith('No', new Error('hw:x is bad')), 'No: hw:x is bad.'],
];

for (const [name, written, expected] of cases) test(`words: ${name}`, () => assert.equal(written, expected));
