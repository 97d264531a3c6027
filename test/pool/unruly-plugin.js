// A plug-in that misbehaves as a request's project tells it to, as in `filter throws`.
import { isMainThread } from 'node:worker_threads';

const raise = (value) => {
  throw value;
};

const DEEDS = {
  throws: () => raise(new Error('out of order')),
  'throws nil': () => raise(null),
  'throws a bare object': () => raise(Object.create(null)),
  'throws on a busy host': (host, usual) => (host.instances > 0 ? raise(new Error('too busy')) : usual),
  hangs() {
    for (;;);
  },
  'returns nothing': () => undefined,
  'returns NaN': () => NaN,
  'returns a promise': () => Promise.reject(new Error('too late')),
  'edits the host': (host) => (host.labels.rack = 'mine'),
  'ends its worker': (_, usual) => (isMainThread ? usual : process.exit(1)),
  'needs a worker': (_, usual) => (isMainThread ? raise(new Error('on the main thread')) : usual),
};

function act(role, host, { project = '' }, usual) {
  return project.startsWith(role) ? DEEDS[project.slice(role.length + 1)](host, usual) : usual;
}

export default {
  name: 'Unruly',
  reads: ['project'],
  filter: (host, request) => act('filter', host, request, host.labels?.rack !== 'closed'),
  weigh: (host, request) => act('weigher', host, request, 0),
};
