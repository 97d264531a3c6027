import assert from 'node:assert/strict';
import { test } from 'node:test';
import { postgresName } from '../../src/store/location.js';

const named = [
  ['postgres://billet:secret@db:5433/main', 'postgres://billet@db:5433/main'],
  [' PostgreSQL://db/main?password=secret&sslmode=verify-full\n', 'postgres://db/main'],
  ['postgres://billet:se@cr:et@[::1]/main', 'postgres://billet@[::1]/main'],
  ['postgres://billet@/main?host=/run/postgresql', 'postgres://billet@/main'],
  ['postgres://billet:c2VjcmV0==@db/main', 'postgres://billet@db/main'],
  ['postgres://', 'postgres://'],
];
for (const [url, name] of named) {
  test(`a store's name has no password: ${url.trim()}`, () => assert.equal(postgresName(url), name));
}

const refused = [
  'mysql://billet:secret@db/main',
  'postgres://billet:123/secret@db/main',
  'postgres://billet:123?secret@db/main',
  'postgres://billet:123#secret@db/main',
  'postgres://billet:secret',
  'postgres://billet:secret@db1,db2/main',
  'host=db password=secret',
  'postgres://billet@db/main&password=secret',
  'postgres://billet@db/main password=secret',
  'postgres://db;user=billet;password=secret',
  'postgres://billet;password=secret@db/main',
];
for (const url of refused) {
  test(`a malformed URL is refused unquoted: ${url}`, () => {
    assert.throws(
      () => postgresName(url),
      ({ message }) => /must have the form/.test(message) && !/secret/.test(message),
    );
  });
}
