import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { OP_NAMES } from '../../src/model/ops.js';
import { COMMANDS } from './reference/commands.js';
import { NO_MEANING } from './reference/fields.js';
import { PAGES, regenerate } from './reference/pages.js';

const read = (path) => readFileSync(path, 'utf8');

for (const path of Object.values(PAGES)) {
  test(`${path} is current; \`npm run schema\` writes it`, async () => {
    assert.equal(read(path), await regenerate(path, read(path)));
    assert.ok(!read(path).includes(NO_MEANING), `replace each "${NO_MEANING}"`);
  });
}

const sections = [
  { kind: 'command', path: PAGES.commands, names: [...COMMANDS.keys()] },
  { kind: 'op', path: PAGES.ops, names: OP_NAMES },
];
for (const { kind, path, names } of sections) {
  test(`every ${kind} has a section`, () => {
    const missing = names.filter((name) => !read(path).includes(`<!-- generated: ${kind} ${name} `));
    assert.deepEqual(missing, []);
  });
}

test('a table keeps its meanings, gains new fields and loses old ones', async () => {
  const rows = '| Field | Meaning |\n| - | - |\n| `instance` | a \\| b |\n| `gone` | c |';
  const page = await regenerate(PAGES.ops, `<!-- generated: op retry -->\n\n${rows}\n\n<!-- end -->`);
  assert.match(page, /`instance` +\| text +\| a \\\| b /);
  assert.match(page, new RegExp(`\`attempt\` +\\| integer +\\| ${NO_MEANING}`));
  assert.doesNotMatch(page, /gone/);
});
