import { readFileSync } from 'node:fs';

/** As by `ulimit -v`. V8 aborts the process if a new thread finds no address space. */
export function isAddressSpaceLimited(): boolean {
  return (
    process.platform === 'linux' && /^Max address space +\d/m.test(readFileSync('/proc/self/limits', 'utf8'))
  );
}
