import assert from 'node:assert/strict';
import { test } from 'node:test';
import { socketUrl, socketUrls } from '../../src/client/address.js';

const addresses = [
  ['ws://billet.example:7878/v1', 'ws://billet.example:7878/v1'],
  ['ws://billet.example:7878/v1/', 'ws://billet.example:7878/v1'],
  ['wss://billet.example', 'wss://billet.example/v1'],
  ['http://billet.example:7878/', 'ws://billet.example:7878/v1'],
  ['HTTPS://billet.example/behind/proxy/v1', 'wss://billet.example/behind/proxy/v1'],
  ['localhost:7878', 'ws://localhost:7878/v1'],
  [' [::1]:7878\n', 'ws://[::1]:7878/v1'],
];

for (const [address, expected] of addresses) {
  test(`address: ${JSON.stringify(address)}`, () => assert.equal(socketUrl(address).href, expected));
}

for (const address of ['', 'ftp://billet.example', 'localhost:port', 'localhost:70000', ':7878', '7878']) {
  test(`address: ${JSON.stringify(address)} is refused`, () => {
    assert.throws(() => socketUrl(address), { code: 'invalid', message: /use HOST:PORT/ });
  });
}

for (const password of ['secret,more', 'secret'.repeat(20)]) {
  test(`address: a database's URL is refused unquoted, with a password of ${password.length}`, () => {
    assert.throws(
      () => socketUrls(`postgres://billet:${password}@127.0.0.1/billet`),
      ({ message }) => /a database's URL/.test(message) && !/secret/.test(message),
    );
  });
}
