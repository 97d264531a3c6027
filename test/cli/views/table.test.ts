import assert from 'node:assert/strict';
import { test } from 'node:test';
import { table } from '../../../src/cli/views/table.js';

const columns = [
  { title: 'NAME', cell: (name) => name },
  { title: 'EMPTY', cell: () => undefined },
  { title: 'SIZE', cell: () => '7', isFigure: true },
];

const cases = [
  { name: 'wide characters take two columns', rows: ['東京都'], expected: ['NAME    SIZE', '東京都     7'] },
  { name: 'a combining mark takes none', rows: ['e\u0301'], expected: ['NAME  SIZE', 'e\u0301        7'] },
  { name: 'an escape takes its printed width', rows: ['\t'], expected: ['NAME    SIZE', '\\u0009     7'] },
  { name: 'no rows make no table', rows: [], expected: [] },
];

for (const { name, rows, expected } of cases) {
  test(`table: ${name}`, () => assert.deepEqual(table(rows, columns), expected));
}
