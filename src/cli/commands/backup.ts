import type { Command } from 'commander';
import type { Contents } from '../../store/backup.js';
import { isUrl } from '../../store/location.js';
import { jsonOption } from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { storeOption, throwWithoutSecrets } from '../support/store-flags.js';
import { show } from '../support/terminal.js';

interface Flags {
  data: string;
  store?: string;
  json?: boolean;
}

export function registerBackup(program: Command): void {
  addStoreCommand(program, 'backup', 'monday.backup --data /var/lib/billet')
    .description('copy a store to a file, also while a daemon uses it')
    .argument('<file>', 'the backup to write; an earlier one there is replaced', fileName)
    .action((file: string, flags: Flags) => backup(file, flags).catch(throwWithoutSecrets));
  addStoreCommand(program, 'restore', 'monday.backup --store postgres://billet@db/billet')
    .description('make a new store from a backup')
    .argument('<file>', 'a file that `billet backup` wrote', fileName)
    .action((file: string, flags: Flags) => restore(file, flags).catch(throwWithoutSecrets));
}

function addStoreCommand(program: Command, name: string, example: string): Command {
  return program
    .command(name)
    .option('--data <dir>', "the store's folder", nonEmpty, './billet-data')
    .addOption(storeOption('a store in PostgreSQL'))
    .addOption(jsonOption())
    .addHelpText('after', `\nExamples:\n  billet ${name} ${example}`);
}

/** As for `--store`, the error is not commander's, which would print the password. */
function fileName(text: string): string {
  if (isUrl(text)) throw new Error('the backup must be a file; give a URL with --store');
  return nonEmpty(text);
}

async function backup(file: string, flags: Flags): Promise<void> {
  const { readStore, takeBackup, writeBackup } = await import('../../store/index.js');
  const store = await readStore(flags.store ?? flags.data);
  const { backup, contents } = await takeBackup(store, Date.now()).finally(() => store.close());
  await writeBackup(file, backup);
  await report(contents, flags, (what) => `Wrote ${what} to ${file}, as of revision ${contents.revision}.`);
}

async function restore(file: string, flags: Flags): Promise<void> {
  const { openStore, readBackup, restoreBackup } = await import('../../store/index.js');
  const backup = await readBackup(file);
  const store = await openStore(flags.store ?? flags.data);
  const contents = await restoreBackup(store, backup, Date.now()).finally(() => store.close());
  await report(
    contents,
    flags,
    (what) => `Restored ${what} to ${store.name}, now at revision ${contents.revision}.`,
  );
}

async function report(contents: Contents, flags: Flags, sentence: (what: string) => string): Promise<void> {
  const { describeCounts } = await import('../views/words.js');
  show(contents, flags, ({ revision, ...counts }) => [sentence(describeCounts(counts))]);
}
