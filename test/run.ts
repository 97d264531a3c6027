// `npm test`: every test but those in external/, two processes at a time.
import { join } from 'node:path';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { ALONE } from './suite.js';

run({ files: [join(import.meta.dirname, 'together.ts'), ...ALONE], concurrency: 2 })
  .on('test:fail', () => (process.exitCode = 1))
  .compose(spec)
  .pipe(process.stdout);
