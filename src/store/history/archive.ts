// History outlasts the journal. The leader gathers the outlines of its commits, and writes them to the archive a
// bundle at a time. What it has gathered is also in the journal, which is trimmed only as far as `cover` allows, so a
// crash or a failover loses nothing: the next leader reads on from the last bundle.
//
// A bundle is written before its listing and deleted after it. So a crash can leave one that is not listed, which
// the next leader clears away, but never a listing without its bundle.
import { DAY_MS } from '../../model/history.js';
import type { Journal } from '../journal.js';
import { outlineOf } from '../record.js';
import type { Change, Row } from '../store.js';
import {
  BUNDLE_BYTES,
  bundleChange,
  checked,
  listingChange,
  readAllListings,
  type Listing,
} from './bundles.js';

/** What a bundle is taken to cost at least: a file's block. */
const LEAST_BYTES = 4096;
const DELETES_PER_WRITE = 16;

export interface ArchiveOptions {
  days: number;
  bytes: number;
  wallClock(): number;
  defer(task: () => void): void;
  damaged(error: Error): void;
  failed(error: Error): void;
}

class Interrupted extends Error {}

export class Archive {
  /** Read when they are first needed, so that a start does not wait for them. */
  private listings: Listing[] | undefined;
  /** The archive has every event up to this revision that it is ever going to. */
  private reached = 0;
  /** Outlines up to this revision must be read back from the journal. The later ones are `gathered`. */
  private readonly ledFrom: number;
  private readonly gathered: Row[] = [];
  private gatheredBytes = 0;
  private readonly bundleBytes: number;
  private task: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly journal: Journal,
    private readonly options: ArchiveOptions,
  ) {
    this.ledFrom = journal.durableRevision;
    this.bundleBytes = Math.min(BUNDLE_BYTES, options.bytes / 4);
  }

  /** To be called with each record, as it becomes durable. */
  add({ key, bytes }: Row): void {
    const outline = this.options.days > 0 && outlineOf(bytes);
    if (!outline) return;
    this.gathered.push({ key, bytes: Buffer.from(outline) }); // A copy, since the whole record may be far larger.
    this.gatheredBytes += outline.length;
    if (this.gatheredBytes >= this.bundleBytes) this.task ??= this.run(0);
  }

  /** To be called now and then, so that history grows old on an idle daemon too. */
  tick(): void {
    if (!this.stopped && this.listings && this.countExpired(this.listings) > 0) this.task ??= this.run(0);
  }

  /** Resolves once the journal up to `revision` is no longer needed. False if it was stopped first. */
  async cover(revision: number): Promise<boolean> {
    while (this.task) await this.task;
    if (!this.stopped) await (this.task = this.run(revision));
    return !this.stopped;
  }

  async settled(): Promise<void> {
    await this.task;
  }

  stop(): void {
    this.stopped = true;
  }

  private async run(revision: number): Promise<void> {
    try {
      const listings = await (this.listings ?? this.open());
      while (this.reached < revision || this.gatheredBytes >= this.bundleBytes) {
        const { key, outlines } = this.reached < this.ledFrom ? await this.readBack() : this.takeGathered();
        if (outlines.length > 0) await this.write(listings, key, outlines);
        this.reached = key;
      }
      await this.drop(listings);
    } catch (error) {
      if (!(error instanceof Interrupted)) this.options.failed(error as Error);
      this.stop();
    } finally {
      this.task = undefined;
    }
  }

  private async open(): Promise<Listing[]> {
    const { store } = this.journal;
    const listings = await readAllListings(store);
    // A key from the future can only be damage, and would hide every later event.
    while ((listings.at(-1)?.key ?? 0) > this.journal.durableRevision)
      await this.carry([{ table: 'history', key: listings.pop()!.key }]);
    const listed = new Set(listings.map(({ key }) => key));
    const strays = (await store.keys('archive', 0, 2 ** 31)).filter((key) => !listed.has(key));
    if (strays.length > 0) await this.writeBundles(strays.map((key) => ({ table: 'archive', key })));
    this.reached = this.options.days > 0 ? (listings.at(-1)?.key ?? 0) : Infinity;
    return (this.listings = listings);
  }

  private async readBack(): Promise<{ key: number; outlines: Buffer[] }> {
    if (this.stopped) throw new Interrupted();
    const page = await this.journal.store.read('journal', this.reached + 1, this.bundleBytes);
    const rows = page.filter(({ key }) => key <= this.ledFrom);
    const outlines: Buffer[] = [];
    for (const outline of rows.map((row) => checked('journal', row, outlineOf))) {
      if (outline instanceof Error) this.options.damaged(outline);
      else if (outline) outlines.push(outline);
    }
    if (outlines.length === 0) await new Promise<void>((resolve) => this.options.defer(resolve));
    return { key: rows.at(-1)?.key ?? this.ledFrom, outlines };
  }

  private takeGathered(): { key: number; outlines: Buffer[] } {
    const { gathered } = this;
    let [count, bytes] = [0, 0];
    while (count < gathered.length && bytes < this.bundleBytes) bytes += gathered[count++]!.bytes.length;
    const rows = gathered.splice(0, count);
    this.gatheredBytes -= bytes;
    const key = gathered.length > 0 ? rows.at(-1)!.key : this.journal.durableRevision;
    return { key, outlines: rows.map(({ bytes }) => bytes) };
  }

  private async write(listings: Listing[], key: number, outlines: readonly Buffer[]): Promise<void> {
    const bundle = bundleChange(key, outlines);
    const listing = { key, bytes: bundle.bytes.length, madeAt: this.options.wallClock() };
    await this.writeBundles([bundle]);
    await this.carry([listingChange(listing)]);
    listings.push(listing);
  }

  private countExpired(listings: readonly Listing[]): number {
    const oldest = this.options.wallClock() - this.options.days * DAY_MS;
    // A damaged listing has no time, and goes with the next.
    const kept = listings.findIndex(({ madeAt }) => madeAt >= oldest && madeAt < Infinity);
    return listings.slice(0, kept < 0 ? undefined : kept).findLastIndex(({ madeAt }) => madeAt < oldest) + 1;
  }

  /** The newest bundle is never dropped for its size. */
  private async drop(listings: Listing[]): Promise<void> {
    let bytes = 0;
    const excess = listings.findLastIndex(
      (each) => (bytes += Math.max(LEAST_BYTES, each.bytes)) > this.options.bytes,
    );
    let count = Math.max(this.countExpired(listings), Math.min(excess + 1, listings.length - 1));
    for (; count > 0; count -= DELETES_PER_WRITE) {
      const keys = listings.splice(0, Math.min(count, DELETES_PER_WRITE)).map(({ key }) => key);
      await this.carry(keys.map((key) => ({ table: 'history', key })));
      await this.writeBundles(keys.map((key) => ({ table: 'archive', key })));
    }
  }

  private writeBundles(changes: readonly Change[]): Promise<void> {
    if (this.stopped) throw new Interrupted();
    return this.journal.store.writeArchive?.(changes) ?? this.carry(changes);
  }

  private async carry(changes: readonly Change[]): Promise<void> {
    if (this.stopped || !(await this.journal.carry(changes))) throw new Interrupted();
  }
}
