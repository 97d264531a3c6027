import { fileURLToPath } from 'node:url';
import { loadPlugins, ScanPool, timeoutGuard } from '../../src/pool/index.js';
import { finish } from '../scheduler/feasibility/runners.js';
import { engineOf, requestOf } from '../support/fixtures.js';

export const UNRULY = fileURLToPath(new URL('unruly-plugin.js', import.meta.url));
export const POWER_BUDGET = fileURLToPath(new URL('../../config/plugins/power-budget.js', import.meta.url));

/** Ample for an honest plug-in on a busy machine. A test of one that hangs waits this long. */
export const TIMEOUT_MS = 500;

/** An engine set up as a daemon sets it up. Its pool, if it has workers, is closed when the test `t` ends. */
export async function pooledEngine(t, { fleet, policy, workers = 2, plugins = [], ...options }) {
  const errors = [];
  const settings = { workers, plugins, pluginTimeoutMs: TIMEOUT_MS, onError: (error) => errors.push(error) };
  const runner = workers > 0 ? new ScanPool(settings) : undefined;
  t.after(() => runner?.close());
  const guard = timeoutGuard(TIMEOUT_MS);
  const engine = engineOf(fleet, policy, { runner, guard, plugins: await loadPlugins(plugins), ...options });
  const call = (op, args) => finish(engine.start(op, args));
  const schedule = (...requests) => call('schedule', { requests: requests.map(requestOf) });
  return { engine, runner, errors, call, schedule };
}
