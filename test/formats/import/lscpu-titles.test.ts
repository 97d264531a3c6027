import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hostFrom } from './support.js';

const NUMA = [
  ['NUMA node(s)', '2'],
  ['NUMA node0 CPU(s)', '0-3'],
  ['NUMA node1 CPU(s)', '4-7'],
];
const counts = (threads, cores, sockets) => [
  ['Thread(s) per core', threads],
  ['Core(s) per socket', cores],
  ['Socket(s)', sockets],
];
const head = (arch, online = '0-7') => [
  ['Architecture', arch],
  ['Byte Order', 'Little Endian'],
  ['CPU(s)', '8'],
  ['On-line CPU(s) list', online],
];
const X86 = [
  ['Vendor ID', 'GenuineIntel'],
  ['BIOS Vendor ID', 'Intel'],
  ['Model name', '13th Gen Example'],
  ['BIOS CPU family', '2'],
  ['CPU family', '6'],
  ['Model', '1'],
];
const FLAGS = ['Flags', 'fpu sse sse2 avx'];

const summaries = {
  "today's order": [...head('x86_64'), ...X86, ...counts(2, 2, 2), ['Stepping', '4'], FLAGS, ...NUMA],
  'the order before 2.37': [...head('x86_64'), ...counts(2, 2, 2), NUMA[0], ...X86, ...NUMA.slice(1), FLAGS],
  'an offline CPU': [...head('x86_64', '0,2-7'), ['Off-line CPU(s) list', '1'], ...counts(2, 2, 2), ...NUMA],
  'two kinds of core': [
    ...head('aarch64'),
    ['Vendor ID', 'ARM'],
    ...[4, 4].flatMap((cores) => [['Model name', 'Cortex'], ['Model', '2'], ...counts(1, cores, 1)]),
    ...NUMA,
  ],
};

// No word of a title matters but NUMA and BIOS, which every translation keeps.
const scramble = (title) => title.replace(/NUMA|BIOS|[a-z]/gi, (word) => (word.length > 1 ? word : 'ж'));
const lines = (fields, lineOf) => fields.map(([title, value]) => lineOf(title, value)).join('\n');
const languages = {
  'another language': (fields) => lines(fields, (title, value) => `${scramble(title)}:  ${value}`),
  'a space before each colon': (fields) =>
    lines(fields, (title, value) => `${scramble(title)}\u00a0: ${value}`),
  'wide colons': (fields) => lines(fields, (title, value) => `${scramble(title)}：  ${value}`),
  'titles that lack their colon': (fields) =>
    lines(
      fields,
      (title, value) => `  ${scramble(title)}${/^(CPU\(s\)|Off)/.test(title) ? '' : ':'} ${value}`,
    ),
  'a partial translation': (fields) =>
    lines(fields, (title, value) => `${/CPU|Arch/.test(title) ? title : scramble(title)}: ${value}`),
  'translated JSON': (fields) =>
    JSON.stringify({ lscpu: fields.map(([title, data]) => ({ field: `${scramble(title)}:`, data })) }),
};

for (const [name, fields] of Object.entries(summaries)) {
  for (const [language, write] of Object.entries(languages)) {
    test(`lscpu with ${name} reads as in English, in ${language}`, async () => {
      const english = await hostFrom({ file: lines(fields, (title, value) => `${title}: ${value}`) });
      assert.equal(english.numa.length, 2);
      assert.deepEqual(await hostFrom({ file: write(fields) }), english);
    });
  }
}
