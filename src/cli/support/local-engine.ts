import type { Config } from '../../model/config.js';
import { timeoutGuard } from '../../pool/guard.js';
import { loadPlugins } from '../../pool/plugins.js';
import { Engine, type EngineOptions } from '../../engine/index.js';
import type { Caller } from './caller.js';
import { suggesting } from './command.js';
import { applyAtOnce } from './fleet-items.js';
import { type FleetFlags, loadConfig, readSite } from './site.js';

/** As `withClient`, but for an engine that has been given the files of the flags. */
export async function withLocalEngine<T>(
  flags: FleetFlags,
  use: (caller: Caller) => Promise<T>,
  onProgress?: EngineOptions['onProgress'],
): Promise<T> {
  const config = await loadConfig(flags.config);
  const site = await readSite(flags);
  return suggesting(await engineCaller(config, onProgress), async (caller) => {
    await applyAtOnce(caller, site.items);
    await site.adoptInto(caller);
    return use(caller);
  });
}

/** An empty engine in this process, which decides as a daemon with that configuration would. */
export async function engineCaller(
  { policy, plugins, plugin_timeout_ms }: Config,
  onProgress?: EngineOptions['onProgress'],
): Promise<Caller> {
  const engine = new Engine({
    policy,
    onProgress,
    plugins: await loadPlugins(plugins),
    guard: timeoutGuard(plugin_timeout_ms),
  });
  return { call: async (op, args) => engine.call(op, args) };
}
