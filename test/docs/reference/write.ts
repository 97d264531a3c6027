// The part of `npm run schema` that brings the reference pages up to date.
import { readFileSync, writeFileSync } from 'node:fs';
import { PAGES, regenerate } from './pages.js';

for (const path of Object.values(PAGES))
  writeFileSync(path, await regenerate(path, readFileSync(path, 'utf8')));
