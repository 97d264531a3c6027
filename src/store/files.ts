import { closeSync, fsyncSync, openSync } from 'node:fs';
import { dirname } from 'node:path';

/** A new file survives a power cut only if the entries that lead to it do. */
export function syncDirectories(innermost: string, outermost = innermost): void {
  const directory = openSync(innermost, 'r');
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
  if (innermost !== outermost) syncDirectories(dirname(innermost), outermost);
}
