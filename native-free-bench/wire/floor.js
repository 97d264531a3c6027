// The limit that billet is measured against: a daemon that decodes each call, remembers the ids,
// syncs them to disk and replies, but decides nothing. It is a process of its own, so like billet it may use addons.
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Packr } from 'msgpackr';
import { WebSocketServer } from 'ws';

const journal = await open(join(process.argv[process.argv.indexOf('--data') + 1], 'floor.log'), 'a');
const codec = new Packr({ useRecords: false, int64AsType: 'auto' });
const live = new Map();
const resources = { VCPU: 4, MEMORY_MB: 8192, DISK_GB: 50 };

const operations = {
  apply: () => ({}),
  release: ({ instances }) => ({ released: instances.filter((id) => live.delete(id)).length }),
  schedule: ({ requests }) =>
    requests.map(({ instances }) => ({
      placements: instances.map((instance) => {
        live.set(instance, live.size);
        return { instance, host: 'host-1234', weight: 1.5, resources };
      }),
    })),
};

let queue = [];
let syncing = false;
async function commit() {
  for (syncing = true; queue.length > 0;) {
    const group = queue;
    queue = [];
    await journal.writev(group.map(({ frame }) => frame));
    await journal.datasync();
    for (const { socket, reply } of group) socket.send(reply);
  }
  syncing = false;
}

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
server.on('listening', () => console.log(`floor listening on ws://127.0.0.1:${server.address().port}/v1`));
server.on('connection', (socket) =>
  socket.on('message', (frame) => {
    const call = codec.unpack(frame);
    queue.push({ socket, frame, reply: codec.pack({ id: call.id, result: operations[call.op](call) }) });
    if (!syncing) void commit();
  }),
);
