import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseFleet } from '../../../src/formats/fleet-file.js';
import { fleetToYaml } from '../../../src/formats/fleet-yaml.js';
import { importFiles } from '../../../src/formats/import/index.js';
import { Engine } from '../../../src/engine/index.js';
import { directory, fileOf } from '../support.js';

export const examplePath = (name) =>
  fileURLToPath(new URL(`../../../config/examples/${name}`, import.meta.url));
export const example = (name) => readFileSync(examplePath(name), 'utf8');
export const fixture = (name) =>
  readFileSync(new URL(`../../fixtures/import/${name}`, import.meta.url), 'utf8');

let imports = 0;

/** Writes files, as JSON unless they are text, and gives the paths of those at the top and of their folders. */
export function pathsOf(files) {
  const root = String(++imports);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, root, name)), { recursive: true });
    fileOf(join(root, name), typeof content === 'string' ? content : JSON.stringify(content, undefined, 1));
  }
  return [...new Set(Object.keys(files).map((name) => join(directory, root, name.split('/')[0])))];
}

export const imported = (files, options = {}) => importFiles(pathsOf(files), options);

export async function hostFrom(files, options = {}) {
  const { fleet, warnings } = await imported(files, { name: 'h', ...options });
  assert.equal(fleet.hosts.length, 1);
  return { ...fleet.hosts[0], warnings };
}

/** An engine that has been given an import as it is printed. Fails if the engine refuses any of it. */
export function loaded({ fleet, guests }) {
  const engine = new Engine();
  engine.call('apply', { fleet: parseFleet({ name: 'fleet.yaml', text: fleetToYaml(fleet) }) });
  const allocations = JSON.parse(JSON.stringify(guests));
  for (const { error } of guests.length > 0 ? engine.call('adopt', { allocations }) : [])
    assert.ifError(error);
  return engine;
}

export function assertWarns({ warnings }, ...patterns) {
  for (const pattern of patterns) assert.match(warnings.join('\n'), pattern);
}

export const assertRefused = (files, options, message) =>
  assert.rejects(imported(files, options), { name: 'BilletError', message });
