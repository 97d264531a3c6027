import { on, once } from 'node:events';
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
    /** Every message from here until the socket closes. */
    async rest() {
      const messages = [];
      for await (const [frame] of frames) messages.push(unpack(frame));
      return messages;
    },
  };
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
