import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { DEFAULT_CONFIG, type Config } from '../model/config.js';
import { BilletError, invalid } from '../model/errors.js';
import { DEFAULT_POLICY, NOVA_POLICY, type Policy } from '../model/policy.js';
import { compareText } from '../model/values.js';
import { documentReader, parseDocuments } from './document.js';
import { Ini } from './ini.js';
import { readNovaOptions } from './nova-conf.js';
import { bareName, Options, placesOf, RATIO_FILTERS, type OptionName } from './options.js';
import { badFile, hasExtension, readSource, type Source } from './source.js';

const OWN_EXTENSIONS = ['.yaml', '.yml', '.json'];
const readDocument = documentReader(Options);

/** Each path is a file, or a folder that stands for its .conf files. No path at all gives billet's defaults. */
export async function readConfig(...paths: string[]): Promise<ReturnType<typeof parseConfig>> {
  const sources: Source[] = [];
  const empty: string[] = [];
  for (const path of paths) {
    const files = await filesAt(path);
    if (files.length === 0) empty.push(`the folder ${path} has no file whose name ends in .conf`);
    for (const file of files) sources.push(await readSource(file));
  }
  if (sources.length === 0 && empty[0]) throw invalid('', empty[0], 'unreadable_file');
  const { config, warnings } = parseConfig(...sources);
  return { config, warnings: [...empty, ...warnings] };
}

/** As oslo.config's --config-dir: by name, and without hidden files or subfolders. */
async function filesAt(path: string): Promise<string[]> {
  // What cannot be listed is tried as a file, and that error names the cause.
  const names = await readdir(path).catch(() => undefined);
  const confs = names?.filter((name) => /^[^.].*\.conf$/s.test(name)).sort(compareText);
  return confs?.map((name) => join(path, name)) ?? [path];
}

/**
 * Reads billet's own format, known by its extension, or else a nova.conf. The last file that sets an option
 * decides it, except that PCI aliases add up. One nova.conf among them brings in Nova's defaults.
 */
export function parseConfig(...sources: Source[]): { config: Config; warnings: string[] } {
  const confs = sources.filter((source) => !hasExtension(source, ...OWN_EXTENSIONS));
  const ini = parseNovaConfs(confs);
  const confSetting = (name: OptionName) => ini.last(...placesOf(name))?.source;
  const own: Options = {};
  let pluginsFile = confSetting('plugins');
  for (const [at, source] of sources.entries()) {
    if (confs.includes(source)) continue;
    const { pci_aliases = [], ...given } = readOwnOptions(source);
    const isFinal = (name: string) => sources.indexOf(confSetting(name as OptionName)!) < at;
    Object.assign(own, Object.fromEntries(Object.entries(given).filter(([name]) => isFinal(name))));
    own.pci_aliases = [...(own.pci_aliases ?? []), ...pci_aliases];
    if (given.plugins && isFinal('plugins')) pluginsFile = source;
  }
  const { options, warnings } = readNovaOptions(ini, own);
  const defaults = confs.length > 0 ? NOVA_POLICY : DEFAULT_POLICY;
  return { config: configOf(options, defaults, dirname(pluginsFile?.name ?? '')), warnings };
}

function readOwnOptions(source: Source): Options {
  const [only, second] = parseDocuments(source);
  if (second)
    throw badFile(source, second.lineOf([]), 'a configuration is one document, and this is another');
  return only ? readDocument(source, only) : {};
}

function parseNovaConfs(sources: Source[]): Ini {
  try {
    return new Ini(...sources);
  } catch (error) {
    if (!(error instanceof BilletError)) throw error;
    const why = `read as a nova.conf, since its name does not end in ${OWN_EXTENSIONS.join(', ')}`;
    throw new BilletError({ ...error.body, message: `${error.message} (${why})` });
  }
}

function configOf(options: Options, defaults: Policy, directory: string): Config {
  const { policy: _, ...daemon } = DEFAULT_CONFIG;
  const policy = { ...defaults };
  for (const [name, value] of Object.entries(options))
    Object.assign(Object.hasOwn(daemon, name) ? daemon : policy, { [name]: value });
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
    ...daemon,
    plugins: daemon.plugins.map((plugin) => resolve(directory, plugin)),
  };
}
