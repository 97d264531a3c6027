// The scratch daemon's process. It lives while its parent stays connected, so even a killed parent leaves nothing.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { destination, pino } from 'pino';
import { BilletError, invalid } from '../../../model/errors.js';
import { startDaemon, type Daemon } from '../../../server/daemon.js';
import type { ScratchOptions, Started } from './daemon.js';

const log = pino({ level: 'warn' }, destination({ fd: process.stderr.fd, sync: true }));
const dismissed = Promise.race(['disconnect', 'SIGINT', 'SIGTERM'].map((event) => once(process, event)));
const [options] = (await once(process, 'message')) as [ScratchOptions];

let daemon: Daemon | undefined;
try {
  const data = mkdtempSync(join(tmpdir(), 'billet-scratch-'));
  process.on('exit', () => rmSync(data, { recursive: true, force: true }));
  daemon = await startDaemon({ ...options, listen: { host: '127.0.0.1', port: 0 }, data, log });
  void daemon.failed.then((error) => log.fatal({ err: error }, 'the daemon cannot go on'));
  answer({ url: daemon.url });
} catch (error) {
  const failure =
    error instanceof BilletError ? error : invalid('', (error as Error).message, 'cannot_start');
  answer({ error: failure.body });
}
// The parent may have gone before this module had loaded and could hear of it.
if (process.connected) await dismissed;
await daemon?.close();
process.exit(); // A plug-in may have left a timer running.

function answer(started: Started): void {
  // With a callback, a parent that has gone already is no error.
  process.send!(started, () => {});
}
