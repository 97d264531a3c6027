// The ways in which a call picks hosts.
import { ambiguousHost, BilletError, notFound, quote } from '../model/errors.js';
import type { Scope } from '../model/plans.js';
import { textMap, type Scalars } from '../model/primitives.js';
import type { Core } from './core.js';

export function zoneOf({ hosts, policy }: Core, row: number): string {
  return hosts.table.membership(row).zone ?? policy.default_availability_zone;
}

export function labelTest({ hosts }: Core, selector: Scalars): (row: number) => boolean {
  const pairs = Object.entries(textMap(selector));
  return (row) => pairs.every(([key, value]) => hosts.table.label(row, key) === value);
}

/** The host of this name or, if there is none, the nodes of the service of this name. */
export function rowsCalled({ hosts }: Core, name: string): number[] {
  const row = hosts.rows.get(name);
  return row === undefined ? hosts.named(name) : [row];
}

/** The same, where there must be exactly one. */
export function rowCalled(core: Core, name: string, path: string): number {
  const rows = rowsCalled(core, name);
  if (rows.length === 1) return rows[0]!;
  if (rows.length === 0) throw notFound(path, 'host', name);
  throw ambiguousHost(
    path,
    name,
    rows.map((row) => core.hosts.names[row]!),
  );
}

/** The hosts of these names, and the nodes of the services of these names. */
export function rowsNamed({ hosts }: Core, names: readonly string[]): number[] {
  const rows = names.flatMap((name, at) => {
    const found = hosts.named(name);
    if (found.length === 0) throw notFound(`hosts[${at}]`, 'host', name);
    return found;
  });
  return [...new Set(rows)];
}

export function hasTerms({ hosts = [], selector = {}, availability_zone, aggregate }: Scope): boolean {
  return hosts.length + Object.keys(selector).length > 0 || (availability_zone ?? aggregate) !== undefined;
}

/** With no terms, every host. */
export function rowsInScope(core: Core, scope: Scope): number[] {
  const { hosts: names = [], selector = {}, availability_zone: zone, aggregate } = scope;
  if (aggregate !== undefined && !core.state.get('aggregates', aggregate))
    throw notFound('aggregate', 'aggregate', aggregate);
  const rows = (names.length > 0 ? rowsNamed(core, names) : core.hosts.inOrder())
    .filter(labelTest(core, selector))
    .filter((row) => zone === undefined || zoneOf(core, row) === zone)
    .filter(
      (row) => aggregate === undefined || core.hosts.table.membership(row).aggregates.includes(aggregate),
    );
  // An empty answer would read as "nothing would be stranded".
  if (rows.length > 0 || !hasTerms(scope)) return rows;
  const path = zone !== undefined ? 'availability_zone' : aggregate !== undefined ? 'aggregate' : 'selector';
  throw new BilletError({ code: 'not_found', reason: 'unknown_host', message: 'no host matches', path });
}

/** An answer for a mistyped label would read as "nothing would be stranded". */
export function checkDomain({ hosts }: Core, each: string, rows: readonly number[], path: string): void {
  if (each === 'host' || each === 'zone' || rows.some((row) => hosts.table.label(row, each) !== undefined))
    return;
  const message = `no host has the label ${quote(each)}; give host, zone or a label's key`;
  throw new BilletError({ code: 'not_found', reason: 'unknown_label', message, path });
}
