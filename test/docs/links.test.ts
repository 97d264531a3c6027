// Every link of the manual, and every page that a comment or a configuration file names, must exist.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { marked } from 'marked';

const read = (path) => readFileSync(path, 'utf8');
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
const pages = filesIn('docs').filter((path) => path.endsWith('.md'));

function tokensOf(markdown, ...types) {
  const found = [];
  marked.walkTokens(
    marked.lexer(markdown),
    (token) => void (types.includes(token.type) && found.push(token)),
  );
  return found;
}

/** A heading's anchor, as GitHub makes it. */
const anchorOf = ({ text }) =>
  text
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

const anchors = new Map(
  ['README.md', ...pages].map((page) => [page, tokensOf(read(page), 'heading').map(anchorOf)]),
);

function brokenLinks(page, markdown = read(page)) {
  const links = tokensOf(markdown, 'link', 'image').map(({ href }) => href);
  return links.filter((href) => {
    if (/^\w+:/.test(href)) return false;
    const [path, anchor] = href.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchors.get(target)?.includes(anchor));
  });
}

test('every relative link and anchor resolves', () => {
  const broken = [...anchors.keys()].flatMap((page) => brokenLinks(page).map((href) => `${page}: ${href}`));
  assert.deepEqual(broken, []);
});

test('a missing file or heading is found, also in a table', () => {
  const markdown = '[a](none.md) [b](#billet)\n\n| x |\n| - |\n| [c](docs/storage.md#none) |';
  assert.deepEqual(brokenLinks('README.md', markdown), ['none.md', 'docs/storage.md#none']);
});

test('the README links to every page', () => {
  const linked = tokensOf(read('README.md'), 'link').map(({ href }) => href.split('#')[0]);
  assert.deepEqual(
    pages.filter((page) => !linked.includes(page)),
    [],
  );
});

test('the pages that source and configuration files name exist', () => {
  const files = ['package.json', ...filesIn('src'), ...filesIn('config')];
  const named = files.flatMap((file) => read(file).match(/\bdocs\/[\w/.-]+\.(md|json)\b/g) ?? []);
  assert.notEqual(named.length, 0);
  assert.deepEqual(
    named.filter((path) => !existsSync(path)),
    [],
  );
});
