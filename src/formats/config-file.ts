import { dirname, resolve } from 'node:path';
import { DEFAULT_CONFIG, type Config } from '../model/config.js';
import { BilletError } from '../model/errors.js';
import { DEFAULT_POLICY, NOVA_POLICY, type Policy } from '../model/policy.js';
import { documentReader, parseDocuments } from './document.js';
import { Ini } from './ini.js';
import { readNovaOptions } from './nova-conf.js';
import { bareName, Options, RATIO_FILTERS } from './options.js';
import { badFile, hasExtension, readSource, type Source } from './source.js';

const OWN_EXTENSIONS = ['.yaml', '.yml', '.json'];
const readDocument = documentReader(Options);

export async function readConfig(path: string): Promise<ReturnType<typeof parseConfig>> {
  return parseConfig(await readSource(path));
}

/** Reads billet's own format, known by its extension, or else a nova.conf. */
export function parseConfig(source: Source): { config: Config; warnings: string[] } {
  const directory = dirname(source.name);
  if (hasExtension(source, ...OWN_EXTENSIONS)) {
    return { config: configOf(readOwnOptions(source), DEFAULT_POLICY, directory), warnings: [] };
  }
  const { options, warnings } = readNovaOptions(parseNovaConf(source));
  return { config: configOf(options, NOVA_POLICY, directory), warnings };
}

function readOwnOptions(source: Source): Options {
  const [only, second] = parseDocuments(source);
  if (second)
    throw badFile(source, second.lineOf([]), 'a configuration is one document, and this is another');
  return only ? readDocument(source, only) : {};
}

function parseNovaConf(source: Source): Ini {
  try {
    return new Ini(source);
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    const why = `read as a nova.conf, since its name does not end in ${OWN_EXTENSIONS.join(', ')}`;
    throw new BilletError({ ...error.body, message: `${error.message} (${why})` });
  }
}

function configOf(options: Options, defaults: Policy, directory: string): Config {
  const { policy: _, ...daemonDefaults } = DEFAULT_CONFIG;
  const { plugins, plugin_timeout_ms, pool_min_hosts, snapshot_after_bytes, capacity_flavors, ...policy } = {
    ...daemonDefaults,
    ...defaults,
    ...options,
  };
  // Nova wrote "not set" as a ratio of 0.0 for several releases.
  for (const ratio of Object.keys(RATIO_FILTERS) as (keyof typeof RATIO_FILTERS)[]) {
    if (policy[ratio] === 0) delete policy[ratio];
  }
  return {
    policy: {
      ...policy,
      enabled_filters: policy.enabled_filters.map(bareName),
      weight_classes: policy.weight_classes.map(bareName),
    },
    plugins: plugins.map((plugin) => resolve(directory, plugin)),
    plugin_timeout_ms,
    pool_min_hosts,
    snapshot_after_bytes,
    capacity_flavors,
  };
}
