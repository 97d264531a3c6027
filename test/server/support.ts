import { on, once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { pack, unpack } from 'msgpackr';
import { pino } from 'pino';
import { generate } from 'selfsigned';
import { WebSocket } from 'ws';
import { loadTransport } from '../../src/server/load-transport.js';
import { scratchFile } from '../support/daemon.js';

// Truffle's build has binaries up to Node 20. Up to there it must load; later, only if upstream is installed.
const hasUws = parseInt(process.versions.node) <= 20 || (await loadTransport('auto')).name !== 'ws';
export const TRANSPORTS = hasUws ? ['uws', 'ws'] : ['ws'];

export const LOOPBACK = { host: '127.0.0.1', port: 0 };
export const quiet = pino({ level: 'silent' });

const inventory = {
  VCPU: { total: 8, allocation_ratio: 1 },
  MEMORY_MB: { total: 8192, allocation_ratio: 1 },
};
export const FLEET = {
  hosts: ['a', 'b'].map((name) => ({ name, inventory })),
  flavors: [
    { name: 'small', vcpus: 1, ram: 1024 },
    { name: 'huge', vcpus: 64, ram: 1024 },
  ],
};

/** Arguments of `schedule`: one small guest for each id. */
export const guests = (...ids) => ({ requests: ids.map((id) => ({ instances: [id], flavor: 'small' })) });

export const httpOf = (url) => new URL(url).origin.replace('ws', 'http');

/** A WebSocket that owes nothing to billet's client. 64-bit integers arrive as bigints. */
export async function rawSocket(url, options = {}) {
  const socket = new WebSocket(url, { maxPayload: 0, ...options });
  const frames = on(socket, 'message', { close: ['close'] });
  const closed = new Promise((resolve) =>
    socket.once('close', (code, why) => resolve({ code, reason: `${why}` })),
  );
  await once(socket, 'open');
  return {
    socket,
    closed,
    send: (call) => socket.send(pack(call)),
    next: async () => unpack((await frames.next()).value[0]),
    async call(op, args = {}) {
      this.send({ ...args, id: 0, op });
      return this.next();
    },
    /** Every message from here until the socket closes. */
    async rest() {
      const messages = [];
      for await (const [frame] of frames) messages.push(unpack(frame));
      return messages;
    },
  };
}

/** A POST that is still open, and its answer to come. Unlike `fetch`, it lets a test set Host. */
export function openRequest(url, { method = 'POST', headers = {} } = {}) {
  const outgoing = request(url, { method, headers: { connection: 'keep-alive', ...headers }, agent: false });
  const answer = once(outgoing, 'response').then(([response]) => answerOf(response));
  outgoing.on('error', () => {});
  return { outgoing, answer };
}

/** Gives `{ status, headers, body }`, and the fields of the body if it is JSON. */
export async function ask(url, { body = undefined, ...options } = {}) {
  const { outgoing, answer } = openRequest(url, options);
  outgoing.end(typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
  return answer.finally(() => outgoing.destroy());
}

/** The answer to a WebSocket upgrade, whose status is 101 if it is taken. */
export function askUpgrade(url, headers) {
  const socket = new WebSocket(url, { headers });
  return new Promise((resolve, reject) => {
    socket.once('unexpected-response', (_, response) => resolve(answerOf(response)));
    socket.once('open', () => resolve({ status: 101 })).on('error', reject);
  }).finally(() => socket.terminate());
}

async function answerOf(response) {
  const { statusCode: status, headers } = response;
  const body = await text(response);
  return { ...(headers['content-type'] === 'application/json' && JSON.parse(body)), status, headers, body };
}

/** Files of a new self-signed certificate for 127.0.0.1, and its PEM for a client to trust. */
export async function certificate() {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const pems = await generate([{ name: 'commonName', value: 'billet' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  return {
    ca: pems.cert,
    cert: scratchFile('cert.pem', pems.cert),
    key: scratchFile('key.pem', pems.private),
  };
}

/** Waits for something that has no event. */
export async function until(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    if (tries === 4000) throw new Error(`never true: ${isSo}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
