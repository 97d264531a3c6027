// The `archive` table of a local store, as a file a row. Inside lmdb it would count in the daemon's resident memory,
// and each bundle would hold up a commit.
import { mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Change, Row } from '../store.js';

export class ArchiveFiles {
  constructor(private readonly folder: string) {}

  async keys(from: number, limit: number): Promise<number[]> {
    const names = (await readdir(this.folder).catch(unlessMissing)) ?? [];
    const keys = names.filter((name) => /^[1-9]\d*$/.test(name)).map(Number);
    return keys
      .filter((key) => key >= from)
      .sort((a, b) => a - b)
      .slice(0, limit);
  }

  async read(from: number, enoughBytes: number): Promise<Row[]> {
    const rows: Row[] = [];
    for (
      let key: number | undefined = from, total = 0;
      key !== undefined;
      [key] = await this.keys(key + 1, 1)
    ) {
      const bytes = await readFile(this.pathOf(key)).catch(unlessMissing);
      if (!bytes) continue;
      rows.push({ key, bytes });
      if ((total += bytes.length) >= enoughBytes) break;
    }
    return rows;
  }

  async write(changes: readonly Change[]): Promise<void> {
    if (await mkdir(this.folder, { recursive: true, mode: 0o700 })) await sync(dirname(this.folder));
    for (const { key, bytes } of changes) {
      const path = this.pathOf(key);
      await (bytes ? writeFile(path, bytes, { mode: 0o600, flush: true }) : rm(path, { force: true }));
    }
    if (changes.some(({ bytes }) => bytes)) await sync(this.folder);
  }

  private pathOf(key: number): string {
    return join(this.folder, String(key));
  }
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

async function sync(folder: string): Promise<void> {
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}
