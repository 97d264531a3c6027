// Reads each file alone, then tries them together on an engine of their own.
import { assemble } from '../../../formats/import/assemble.js';
import type { ImportOptions } from '../../../formats/import/findings.js';
import { inputsOf } from '../../../formats/import/index.js';
import { Warnings } from '../../../formats/import/warnings.js';
import { parseConfig } from '../../../formats/config-file.js';
import { readSource } from '../../../formats/source.js';
import type { Caller } from '../../support/caller.js';
import { itemsOf, warningsAbout } from '../../support/fleet-items.js';
import { importedItems } from '../import/items.js';
import { engineCaller } from '../../support/local-engine.js';
import { contentsOf, type Contents } from './contents.js';
import { rehearse } from './rehearsal.js';
import { Report } from './report.js';

export interface CheckOptions extends ImportOptions {
  columns?: string;
}

export async function checkFiles(paths: readonly string[], options: CheckOptions = {}): Promise<Report> {
  const report = new Report();
  const warnings = new Warnings();
  const files: Contents[] = [];
  for (const { path, owner } of await inputsOf(paths)) {
    await report.attempt(async () => {
      const source = await readSource(path);
      const contents = contentsOf(source, options.columns, warnings);
      // In a host's folder a nova.conf is the host's; elsewhere a daemon may be given it too.
      if (owner === undefined && contents.readings?.some(({ conf }) => conf))
        contents.configured = { ...parseConfig(source), source };
      for (const reading of contents.readings ?? []) reading.owner = owner;
      files.push(contents);
      report.files.push({ file: contents.file, holds: contents.holds });
    });
  }
  const isAllRead = report.errors.length === 0;
  const readings = files.flatMap((contents) => contents.readings ?? []);
  const imported =
    isAllRead && readings.some(({ conf }) => !conf)
      ? await report.attempt(() => assemble(readings, options, warnings))
      : undefined;
  const engine = await engineFor(files, report);

  // After a fault, what refers to the faulty file would only repeat it.
  if (engine && report.errors.length === 0) {
    const items = [...itemsOf(files), ...importedItems(imported?.fleet ?? {})];
    report.warnings.push(...warningsAbout(items));
    const lists = [...files, { file: 'imported', guests: imported?.guests }];
    await rehearse(engine, items, lists, report, warnings);
  }
  for (const line of warnings.lines()) report.warnings.push(line);
  return report;
}

/** Starts an engine with each configuration, since only that knows the filters and plug-ins. Gives one with all. */
async function engineFor(files: Contents[], report: Report): Promise<Caller | undefined> {
  for (const { file, configured } of files) {
    if (!configured) continue;
    report.warnings.push(...configured.warnings);
    await report.attempt(() => engineCaller(configured.config), file);
  }
  if (report.errors.length > 0) return undefined;
  const sources = files.flatMap(({ configured }) => configured?.source ?? []);
  return report.attempt(() => engineCaller(parseConfig(...sources).config));
}
