// A daemon for the length of one command: in a process of its own, on a free port and a scratch store.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Config } from '../../../model/config.js';
import { BilletError, type ErrorBody } from '../../../model/errors.js';

export interface ScratchOptions {
  config: Config;
  workers: number;
}

export type Started = { url: string } | { error: ErrorBody };

const DIED: Started = {
  error: { code: 'unavailable', reason: 'daemon_failed', message: 'the scratch daemon ended as it started' },
};

export async function withScratchDaemon<T>(
  options: ScratchOptions,
  use: (url: string) => Promise<T>,
): Promise<T> {
  // Detached, so that Ctrl-C reaches only this process, which then stops the daemon in good order.
  const child = fork(new URL('./process.js', import.meta.url), {
    detached: true,
    serialization: 'advanced',
    stdio: ['ignore', process.stderr.fd, 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');
  try {
    child.send(options);
    const [started] = (await Promise.race([once(child, 'message'), exited.then(() => [DIED])])) as [Started];
    if ('error' in started) throw new BilletError(started.error);
    return await use(started.url);
  } finally {
    if (child.connected) child.disconnect();
    await exited;
  }
}
