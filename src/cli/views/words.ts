// Figures and lists as they stand in sentences and tables.
const FIGURE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 3, signDisplay: 'negative' });
const SCORE = new Intl.NumberFormat('en-US', { minimumFractionDigits: 3, signDisplay: 'negative' });
const LIST = new Intl.ListFormat('en-GB');
const MOST_IDS = 3;

export const figure = (value: number): string => FIGURE.format(value);

/** With a fixed number of decimals, so that a column of them lines up. */
export const score = (value: number): string => SCORE.format(value);

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function memory(mib: number): string {
  return mib % 1024 === 0 ? `${figure(mib / 1024)} GiB` : `${figure(mib)} MiB`;
}

export const pageSize = (kib: number): string => (kib % 1024 === 0 ? memory(kib / 1024) : `${kib} KiB`);

export const percent = (part: number, whole: number): string =>
  whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : '';

export function describePairs(map: Readonly<Record<string, unknown>> = {}): string[] {
  return Object.entries(map).map(([key, value]) => `${key}=${String(value)}`);
}

/** `server_groups` is "server group". */
export const nounOf = (kind: string): string => kind.slice(0, -1).replaceAll('_', ' ');

/** `{hosts: 2, server_groups: 1}` is "2 hosts and 1 server group". */
export function describeCounts(counts: Record<string, number>): string {
  const parts = Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([kind, count]) => counted(count, nounOf(kind)));
  return LIST.format(parts) || 'nothing';
}

export function describeIds(ids: readonly string[]): string {
  return LIST.format(ids.length > MOST_IDS ? [ids[0]!, `${figure(ids.length - 1)} more`] : ids);
}

/** "Adopted 3 guests.", or "Adopted 2 of 3 guests." if an entry failed. */
export function describeDone(verb: string, entries: readonly { error?: unknown }[], noun: string): string {
  const done = entries.filter(({ error }) => !error).length;
  return `${verb} ${done < entries.length ? `${figure(done)} of ` : ''}${counted(entries.length, noun)}.`;
}
