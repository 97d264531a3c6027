import type { Config } from '../model/config.js';
import { timeoutGuard } from '../pool/guard.js';
import { loadPlugins } from '../pool/plugins.js';
import { Engine } from '../scheduler/index.js';
import type { Caller } from './caller.js';

/** An empty engine in this process, which decides as a daemon with that configuration would. */
export async function engineCaller({ policy, plugins, plugin_timeout_ms }: Config): Promise<Caller> {
  const engine = new Engine({
    policy,
    plugins: await loadPlugins(plugins),
    guard: timeoutGuard(plugin_timeout_ms),
  });
  return { call: async (op, args) => engine.call(op, args) };
}
