// Which files `npm test` runs, and how.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** These start no server and leave nothing global behind, so they can share a process and load the source once. */
const QUIET_FOLDERS =
  'articles console engine filters fleet formats model numa placement planner providers reports scheduler weighers'.split(
    ' ',
  );
/** The longest, which must not be left until the other core has nothing to do. */
const FIRST_FOLDERS = ['simulation', 'docs', 'faults', 'cli', 'bench'];

const folderOf = (file) => file.split('/')[0];
const files = readdirSync(import.meta.dirname, { recursive: true })
  .filter((file) => file.endsWith('.test.ts') && folderOf(file) !== 'external')
  .sort();
const pathsWhere = (isWanted) =>
  files.filter((file) => isWanted(folderOf(file))).map((file) => join(import.meta.dirname, file));

export const TOGETHER = pathsWhere((folder) => QUIET_FOLDERS.includes(folder));
export const ALONE = [
  ...pathsWhere((folder) => FIRST_FOLDERS.includes(folder)),
  ...pathsWhere((folder) => !FIRST_FOLDERS.includes(folder) && !QUIET_FOLDERS.includes(folder)),
];
