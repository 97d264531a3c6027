// Whether hosts and providers would still form trees after a set of edits.
import { conflict, joinPath, notFound, quote, tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import type { Core } from '../core.js';
import type { EditsOf } from './edit.js';

export function checkProviders(
  { hosts, state: { providers } }: Core,
  hostEdits: EditsOf<'hosts'>,
  edits: EditsOf<'providers'>,
): void {
  if (providers.size + edits.size === 0) return;
  const isHost = (name: string) =>
    hostEdits.has(name) ? !!hostEdits.get(name)!.value : hosts.rows.has(name);
  const providerOf = (name: string) =>
    edits.has(name) ? edits.get(name)!.value : providers.get(name)?.object;

  for (const { key, value, path } of [...hostEdits.values(), ...edits.values()]) {
    if (isHost(key) && providerOf(key))
      throw conflict('name_taken', `${quote(key)} cannot be both a host and a provider`, path);
    if (value) continue;
    if (providers.usageOf(key).size > 0)
      throw conflict('provider_in_use', `guests still draw on ${quote(key)}`, path);
    const child = providers.children.get(key).find((name) => providerOf(name)?.parent === key);
    if (child !== undefined && !isHost(key) && !providerOf(key))
      throw conflict('has_children', `${quote(key)} is still the parent of ${quote(child)}`, path);
  }

  const heightOf = (name: string, most: number): number =>
    providers.children
      .get(name)
      .reduce(
        (so, child) => (most === 0 || edits.has(child) ? so : Math.max(so, 1 + heightOf(child, most - 1))),
        0,
      );
  for (const { key, value, path } of edits.values()) {
    let depth = heightOf(key, LIMITS.provider_depth);
    for (let parent = value?.parent; parent !== undefined; parent = providerOf(parent)?.parent) {
      const where = joinPath(path, 'parent');
      if (parent === key) throw conflict('parent_loop', `${quote(key)} would be below itself`, where);
      if (!isHost(parent) && !providerOf(parent)) throw notFound(where, 'parent', parent);
      if (++depth > LIMITS.provider_depth)
        throw tooLarge(where, `providers may lie at most ${LIMITS.provider_depth} deep below their root`);
    }
  }
}
