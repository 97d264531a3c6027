import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { addToken, removeToken } from '../../src/formats/tokens-edit.js';
import { parseTokens, readTokens } from '../../src/formats/tokens-file.js';
import { scratchFile, scratchFolder } from '../support/daemon.js';

const A = 'ab'.repeat(32);
/** YAML would take this one for a number. */
const DIGITS = `${'0'.repeat(61)}1e5`;
const listOf = (...entries) => `tokens:\n${entries.map((entry) => `  - {${entry}}\n`).join('')}`;
const entry = (name, sha256, roles = '[read]') => `name: ${name}, roles: ${roles}, sha256: ${sha256}`;
const parse = (text) => parseTokens({ name: 't.yaml', text });
const namesIn = async (path) => (await readTokens(path)).map(({ name }) => name);
const modeOf = (path) => statSync(path).mode & 0o777;

test('tokens: spelling and order do not matter', () => {
  assert.deepEqual(parse(listOf(entry('a', A.toUpperCase(), '[host, read, host]'), entry(7, DIGITS))), [
    { name: 'a', roles: ['read', 'host'], sha256: A },
    { name: '7', roles: ['read'], sha256: DIGITS },
  ]);
});

const PASTED = 'Zm9vYmFyYmF6cXV4+c2VjcmV0/c2VjcmV0';
const faults = [
  { name: 'an empty file', text: '# None yet.\n', says: /^t.yaml: it is empty/ },
  { name: 'two documents', text: 'tokens: []\n---\ntokens: []', says: /^t.yaml:3: .* one document/ },
  { name: 'an unknown role', text: listOf(entry('a', A, '[root]')), says: /:2: .*"admin", not "root"/ },
  { name: 'no role', text: listOf(entry('a', A, '[]')), says: /roles may not be empty/ },
  {
    name: 'a name twice',
    text: listOf(entry('a', A), entry('a', DIGITS)),
    says: /:3: two tokens are named "a"/,
  },
  {
    name: 'a hash twice',
    text: listOf(entry('a', A), entry('b', A)),
    says: /:3: "b" has the hash of an earlier/,
  },
  {
    name: 'a token as the hash',
    text: listOf(entry('a', PASTED)),
    says: /:2: sha256 must be .* not the token$/,
  },
  {
    name: 'a bound reader',
    text: listOf(`${entry('a', A, '[host, read]')}, host: h1`),
    says: /:2: .*the role host and no other/,
  },
  { name: 'an empty host', text: listOf(`${entry('a', A, '[host]')}, host: ""`), says: /:2: .*host/ },
  {
    name: 'a host left blank',
    text: listOf(`${entry('a', A, '[host]')}, host: `),
    says: /:2: host is empty/,
  },
  { name: 'a token as the file', text: PASTED, says: /must be a map, not "…"$/ },
  { name: 'a token as a key', text: `tokens: []\n${PASTED}: admin`, says: /unknown field "…"$/ },
];

for (const { name, text, says } of faults) {
  test(`tokens: ${name} is refused`, () => assert.throws(() => parse(text), { message: says }));
}

for (const name of ['tokens.yaml', 'tokens.json']) {
  test(`tokens: a new ${name} is private, and has the hashes alone`, async () => {
    const path = join(scratchFolder(), name);
    const names = ['nova', 'null', '010', 'a: "b" #\n'];
    const expected = [];
    for (const each of names) {
      const token = await addToken(path, each, ['read', 'admin']);
      assert.match(token, /^blt_[\da-f]{64}$/);
      assert.ok(!readFileSync(path, 'utf8').includes(token.slice(4)));
      expected.push({
        name: each,
        roles: ['read', 'admin'],
        sha256: createHash('sha256').update(token).digest('hex'),
      });
    }
    assert.deepEqual([await readTokens(path), modeOf(path)], [expected, 0o600]);

    for (const each of ['null', 'nova']) await removeToken(path, each);
    assert.deepEqual(await readTokens(path), expected.slice(2));
    for (const each of names.slice(2).reverse()) await removeToken(path, each);
    assert.deepEqual([await readTokens(path), readdirSync(dirname(path))], [[], [name]]);
  });
}

for (const name of ['tokens.yaml', 'tokens.json']) {
  test(`tokens: ${name} keeps each host's name as text`, async () => {
    const path = join(scratchFolder(), name);
    const hosts = ['h1', undefined, 'null', '010', 'a: b'];
    for (const [at, host] of hosts.entries()) await addToken(path, `agent-${at}`, ['host'], host);
    assert.deepEqual(
      (await readTokens(path)).map(({ host }) => host),
      hosts,
    );
  });
}

test('tokens: an edit keeps comments, spellings, the mode and a link', async () => {
  const path = scratchFile('tokens.yaml', `# Ours.\r\n${listOf(entry('a', DIGITS))}`);
  chmodSync(path, 0o640);
  const link = join(scratchFolder(), 'link.yaml');
  symlinkSync(path, link);
  await addToken(link, 'b', ['host']);
  assert.match(readFileSync(path, 'utf8'), new RegExp(`^# Ours.\n.*${DIGITS}`, 's'));
  assert.deepEqual(
    [await namesIn(path), modeOf(path), lstatSync(link).isSymbolicLink()],
    [['a', 'b'], 0o640, true],
  );
});

test('tokens: an edit that fails changes nothing', async () => {
  const text = listOf(entry('a', A));
  const path = scratchFile('tokens.yaml', text);
  await assert.rejects(addToken(path, 'a', ['read']), { reason: 'token_exists' });
  await assert.rejects(removeToken(path, 'b'), { reason: 'unknown_token' });
  await assert.rejects(removeToken(`${path}x`, 'a'), { message: /no such file/ });
  await assert.rejects(addToken(`${path}x/y`, 'a', ['read']), { message: /cannot change .* no such file/ });
  assert.deepEqual(readdirSync(dirname(path)), ['tokens.yaml']);

  writeFileSync(`${path}.lock`, '');
  await assert.rejects(addToken(path, 'b', ['read']), { message: /another command is changing it/ });
  assert.equal(readFileSync(path, 'utf8'), text);
});
