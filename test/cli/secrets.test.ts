import assert from 'node:assert/strict';
import { test } from 'node:test';
import { secretHider } from '../../src/cli/support/secrets.js';

const cases = [
  { name: 'a plain password', given: 'postgres://u:pw@db/x', shown: 'postgres://u:***@db/x' },
  {
    name: 'one that is also the user',
    given: 'postgres://billet:billet@db/billet',
    shown: 'postgres://billet:***@db/billet',
  },
  {
    name: 'one that was not escaped',
    given: 'postgres://u:a@b/c "d":#?$&\\@db/x',
    shown: 'postgres://u:***@db/x',
  },
  { name: 'a user with an @', given: 'postgres://u@cloud:pw@db/x', shown: 'postgres://u@cloud:***@db/x' },
  { name: 'a mistyped flag', given: '--stor=postgresql://u:pw@db', shown: '--stor=postgresql://u:***@db' },
  {
    name: 'a parameter',
    given: 'postgres://db/x?password=pw&sslmode=require',
    shown: 'postgres://db/x?password=***',
  },
  {
    name: 'a parameter with an &',
    given: 'postgres://db/x?password=hun&ter2',
    shown: 'postgres://db/x?password=***',
  },
  { name: 'keywords with spaces', given: 'host=db password = pw', shown: 'host=db password =***' },
  { name: 'one slash', given: 'postgres:/u:pw@db', shown: 'postgres:/u:***@db' },
  { name: 'two passwords', given: 'postgres://u:pw@db/d?sslpassword=a@b', shown: 'postgres://u:***' },
  { name: 'no password', given: 'postgres://u@db:5432/x', shown: 'postgres://u@db:5432/x' },
  { name: 'a token', given: `blt_${'a1'.repeat(32)}`, shown: 'blt_***' },
];

for (const { name, given, shown } of cases) {
  test(`secrets: ${name}`, () => {
    const hide = secretHider(['serve', given]);
    assert.equal(hide(`'${given}', again '${given}'`), `'${shown}', again '${shown}'`);
    assert.deepEqual(JSON.parse(hide(JSON.stringify({ given, by: 'a@b' }))), { given: shown, by: 'a@b' });
  });
}
