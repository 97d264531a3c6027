// The linter holds the order of the layers. This holds that no files import each other in a circle, even for types.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

const SOURCE = join(import.meta.dirname, '../../src');

function importsOf(file) {
  const specifiers = readFileSync(join(SOURCE, file), 'utf8').matchAll(
    /(?:from |import\()'(\.[^']*?)(?:\.js)?'/g,
  );
  return [...specifiers].map(([, specifier]) => `${join(dirname(file), specifier)}.ts`);
}

test('no import leads back to the file that it is in', () => {
  const files = readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const cleared = new Set();
  const circles = [];
  const follow = (file, path) => {
    if (path.includes(file)) return circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (cleared.has(file)) return;
    for (const next of importsOf(file)) follow(next, [...path, file]);
    cleared.add(file);
  };
  for (const file of files) follow(file, []);
  assert.ok(importsOf('engine/engine.ts').includes('engine/core.ts'));
  assert.deepEqual(circles, []);
});
