// It needs no outside program, but waits out the real `idle_ms`, which uWebSockets.js does not let a test lower.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, test } from 'node:test';
import { LIMITS } from '../../src/model/limits.js';
import { bearer, daemonWithTokens } from '../server/in-process.js';
import { certificate, rawSocket, TRANSPORTS } from '../server/support.js';

const chunked = (path) => `POST ${path} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n`;
const LAST_CHUNK = '0\r\n\r\n';

const peers = [
  { name: 'says nothing' },
  { name: 'never begins its TLS handshake', isTls: true },
  { name: 'drips its headers', says: 'POST /v1/hello HTTP/1.1\r\nHost: localhost\r\nX-Note: ', drips: true },
  { name: 'stays after a refusal', says: 'GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n' },
  { name: 'ends its body after a refusal', says: chunked('/v1/hello'), replies: LAST_CHUNK },
  { name: 'ends its body too late', says: chunked('/kubernetes/mutate'), replies: LAST_CHUNK },
];
const { ca, ...tls } = await certificate();

describe('a socket with no token is closed', { concurrency: true, timeout: 3 * LIMITS.idle_ms }, () => {
  for (const transport of TRANSPORTS) {
    for (const { name, isTls, says = '', replies = '', drips } of peers) {
      test(`on ${transport}, if it ${name}`, async (t) => {
        const { url } = await daemonWithTokens(t, {
          transport,
          limits: { transfer_ms: 100 },
          ...(isTls && { tls }),
        });
        const quietClient = await rawSocket(url, { headers: bearer('read'), ca });
        const socket = connect(Number(new URL(url).port), '127.0.0.1').resume();
        t.after(() => socket.destroy());
        await once(socket, 'connect');
        socket.once('data', () => socket.write(replies)).write(says);
        const drip = setInterval(() => drips && socket.write('x'), 500).unref();
        await new Promise((resolve) => socket.on('error', () => {}).once('close', resolve));
        clearInterval(drip);
        assert.ok((await quietClient.call('hello')).result);
      });
    }
  }
});
