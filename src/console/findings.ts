// What the last sync found amiss, and how long ago that was. It shows only on a daemon that is synced.
import type { Finding } from '../model/sync.js';
import type { Daemon } from './daemon.js';
import { byId, fill, named, setText, table } from './dom.js';
import { hostLink } from './host-link.js';
import type { Scrape } from './vitals/scrape.js';
import { figure } from './words.js';

/** As in the alert BilletSyncStale. */
const STALE_SECONDS = 600;

const TITLES: Record<Finding['kind'], string> = {
  orphan_allocation: 'Allocation with no server',
  missing_allocation: 'Server with no allocation',
  pin_clash: 'Clashing pins',
  broken_group: 'Broken group',
  unknown_layout: 'Unknown NUMA layout',
  not_recorded: 'Not recorded',
};

const ago = (seconds: number) =>
  seconds < 120 ? `${Math.round(seconds)} s ago` : `${figure(Math.round(seconds / 60))} min ago`;

export class FindingsPanel {
  #readFor = 0;
  #shown = '';

  constructor(private readonly daemon: Daemon) {}

  show(scrape: Scrape): void {
    const syncedAt = scrape.sum('sync_timestamp_seconds');
    byId('findings').hidden = syncedAt === 0;
    if (syncedAt === 0) return;
    const [age, count] = [scrape.sum('sync_age_seconds'), scrape.sum('sync_findings')];
    setText(
      byId('findings-age'),
      `synced ${ago(age)} · ${count === 0 ? 'nothing amiss' : `${figure(count)} amiss`}`,
    );
    const problem = `The last sync was ${ago(age)}, so what is shown may be out of date.`;
    setText(byId('findings-problem'), age > STALE_SECONDS ? problem : '');
    if (syncedAt === this.#readFor) return;
    this.#readFor = syncedAt;
    this.#read().catch(() => (this.#readFor = 0));
  }

  async #read(): Promise<void> {
    const { source = '', findings = [] } = (await this.daemon.call('findings', {})).report ?? {};
    const text = JSON.stringify([source, findings]);
    if (text === this.#shown) return; // A link in the table may have the focus.
    this.#shown = text;
    fill(byId('findings-source'), named(source));
    const list = table('Findings', findings, [
      { title: 'Finding', cell: ({ kind }) => TITLES[kind] },
      { title: 'Host', cell: ({ host }) => host !== undefined && hostLink(host) },
      { title: 'Guest or group', cell: ({ instance, group }) => named(instance ?? group ?? '') },
      { title: 'What', kind: 'prose', cell: ({ message }) => message },
    ]);
    fill(byId('findings-list'), findings.length > 0 && list);
  }
}
