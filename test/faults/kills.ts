import { setTimeout as sleep } from 'node:timers/promises';
import { scratchFolder } from '../support/daemon.js';
import { Daemon } from './daemon.js';
import { underLoad } from './load.js';

/** So that many kills fall in the middle of a snapshot. */
export const EAGER_SNAPSHOTS = { snapshot_after_bytes: 64 * 1024 };

/** SIGKILL on lmdb, `count` times. Every fourth restart is itself killed, as it reads the store or just before. */
export function kills(size, count) {
  const daemon = new Daemon(scratchFolder(), { config: EAGER_SNAPSHOTS, workers: size.workers });
  return underLoad([daemon], size, async (load) => {
    const outagesMs = [];
    for (let done = 0; done < count; done++) {
      // On a slow machine a life can be shorter than the start of the thread that writes snapshots.
      const { snapshots } = daemon;
      if (done % 2 === 1) await load.until('a snapshot is written', () => daemon.snapshots > snapshots);
      await load.churn(300);
      const isInterrupted = done % 4 === 3;
      const outageMs = await load.survive(async (struck) => {
        struck();
        await daemon.kill();
        if (isInterrupted) {
          daemon.launch();
          await sleep(outagesMs.at(-1) * (0.5 + Math.random() / 2));
          await daemon.kill();
        }
        await daemon.start();
      });
      if (!isInterrupted) outagesMs.push(outageMs);
    }
    return { outagesMs, snapshots: daemon.snapshots };
  });
}
