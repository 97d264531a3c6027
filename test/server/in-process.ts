import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { startDaemon } from '../../src/server/daemon.js';
import { scratchFolder } from '../support/daemon.js';
import { FLEET, httpOf, LOOPBACK, quiet } from './support.js';

/** A whole daemon in this process, closed when the test ends. */
export async function daemonFor(t, options = {}) {
  const defaults = { listen: LOOPBACK, config: DEFAULT_CONFIG, seed: FLEET, workers: 0, log: quiet };
  const daemon = await startDaemon({ ...defaults, data: scratchFolder(), ...options });
  t.after(() => daemon.close());
  return { ...daemon, http: httpOf(daemon.url) };
}
