// Runs the tests that need no server, two processes at a time. `npm test` runs most; `npm run test:long` runs those that
// start many processes and threads, keep real daemons under load or follow the manual's commands.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { pathToFileURL } from 'node:url';

const LONG = [
  ...['docs/commands', 'bench/', 'faults/', 'soak/', 'pool/', 'server/reload'],
  ...['bench', 'check', 'demo', 'replay', 'serve', 'sync-cloud'].map((command) => `cli/${command}`),
];

/** Loading the source takes a second or two, so each line's folders share a process. The longest come first. */
const PROCESSES = [
  ['cli'],
  ['simulation', 'properties'],
  ...['docs', 'bench', 'faults', 'soak', 'server', 'pool', 'store', 'service', 'kubernetes'].map((one) => [
    one,
  ]),
  ['client', 'integrations', 'fuzz', 'wire'],
];

/** A process that is ended early would otherwise pass, with its last tests not run. */
const GUARD = `
const endedEarly = () => {
  console.error(new Error('the process was ended before its tests were'));
  process.exitCode = 1;
};
process.on('exit', endedEarly).once('beforeExit', () => process.off('exit', endedEarly));
`;

const wantsLong = process.argv.includes('--long');
const files = readdirSync(import.meta.dirname, { recursive: true })
  .filter((file) => file.endsWith('.test.ts') && !file.startsWith('external/'))
  .filter((file) => LONG.some((start) => file.startsWith(start)) === wantsLong)
  .sort();

const scratch = mkdtempSync(join(tmpdir(), 'billet-tests-'));
process.once('exit', () => rmSync(scratch, { recursive: true }));
const placeOf = (file) => PROCESSES.findIndex((folders) => folders.includes(file.split('/')[0]));
// Any other folder starts no server and leaves nothing global behind, so all those share one.
const entries = [-1, ...PROCESSES.keys()].flatMap((place) => {
  const urls = files
    .filter((file) => placeOf(file) === place)
    .map((file) => pathToFileURL(join(import.meta.dirname, file)));
  if (urls.length === 0) return [];
  const entry = join(scratch, `${PROCESSES[place]?.join('+') ?? 'engine'}.mts`);
  writeFileSync(entry, urls.map((url) => `import ${JSON.stringify(url)};\n`).join('') + GUARD);
  return entry;
});

run({ files: entries, concurrency: 2 })
  .on('test:fail', () => (process.exitCode = 1))
  .compose(spec)
  .pipe(process.stdout);
