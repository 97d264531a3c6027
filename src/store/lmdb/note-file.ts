// The note of the last revision, in a file beside lmdb's. It is written after each commit and before any reply, but
// is left for the kernel to sync. So it survives the daemon's death, and after a power cut it may be behind.
import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { syncDirectories } from '../files.js';
import { noteOf, revisionIn } from '../last-revision.js';

export class NoteFile {
  /** Undefined if there is no file: the store is new, or an older billet wrote it. */
  revision: number | undefined;
  private file: number | undefined;

  constructor(private readonly path: string) {
    if (existsSync(path)) this.revision = this.read();
  }

  write(revision: number): void {
    if (revision === this.revision) return;
    const { path } = this;
    const { bytes } = noteOf(revision);
    if (this.revision === undefined) {
      writeFileSync(`${path}.partial`, bytes, { mode: 0o600, flush: true });
      renameSync(`${path}.partial`, path);
      syncDirectories(dirname(path));
    }
    writeSync((this.file ??= openSync(path, 'r+')), bytes, 0, bytes.length, 0);
    this.revision = revision;
  }

  close(): void {
    if (this.file === undefined) return;
    try {
      fsyncSync(this.file);
    } finally {
      closeSync(this.file);
    }
  }

  private read(): number {
    const note = readFileSync(this.path);
    try {
      return revisionIn(note);
    } catch {
      if (!note.equals(readFileSync(this.path))) return this.read(); // A daemon was in the middle of writing it.
      throw new Error(`${this.path}, the note of its last revision, fails its checksum`);
    }
  }
}
