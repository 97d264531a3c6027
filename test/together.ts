// One process for the quiet test files.
import { pathToFileURL } from 'node:url';
import { TOGETHER } from './suite.js';

for (const file of TOGETHER) await import(pathToFileURL(file).href);
