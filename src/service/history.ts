// The `history` op: events from the store, with the refusals that are in memory.
import { BilletError, invalid, quote } from '../model/errors.js';
import { DAY_MS, type HistoryEvent } from '../model/history.js';
import { DEFAULT_PAGE_ITEMS, LIMITS } from '../model/limits.js';
import type { Arguments, Result } from '../model/ops.js';
import { compact, jsonBytes } from '../model/values.js';
import type { Work } from '../scheduler/work.js';
import { byPosition, EventFinder, EventSearch, type Found, type EventPosition } from '../store/index.js';
import type { Hub } from './hub.js';
import { nextCommit } from './watch.js';

const START: EventPosition = { revision: 0, place: -1 };
const COMMIT_WAIT_MS = 1000;
const EVENTS_PER_PAUSE = 256;
const MOST_WARNINGS = 10;

/** `hosts` are the names that `query.host` stands for. */
export function* history(
  hub: Hub,
  query: Arguments<'history'>,
  hosts: ReadonlySet<string> | undefined,
): Work<Result<'history'>> {
  const { instance, newest_first = false, limit = DEFAULT_PAGE_ITEMS } = query;
  const { journal, replica, runtime } = hub;
  const { revision } = journal;
  const cursor = query.after === undefined ? undefined : readCursor(String(query.after), newest_first);
  const end = { revision, place: Infinity };
  const after = cursor && !newest_first ? cursor : START;
  const before = cursor && newest_first && byPosition(cursor, end) < 0 ? cursor : end;
  const since = Math.max(
    query.since ?? 0,
    Math.floor(runtime.wallClock() - replica.historyDays * DAY_MS) + 1,
  );
  const isWanted = (found: Found) =>
    (instance ?? found.event.instance) === found.event.instance &&
    found.event.at >= since &&
    byPosition(after, found) < 0 &&
    byPosition(found, before) < 0;
  const refused = hosts ? [] : replica.refused.all.filter(isWanted);

  // The calls before this one have taken effect, but may not be in the store yet.
  journal.hasten();
  while (journal.durableRevision < revision) yield nextCommit(hub, COMMIT_WAIT_MS);
  const finder = new EventFinder(instance, hosts, since);
  const search = new EventSearch(journal.store, finder, { after, before, since, count: limit + 1 });
  let stored: Found[];
  try {
    stored = yield* newest_first ? search.newest() : search.oldest();
  } catch (error) {
    hub.log.error({ err: error }, 'history could not be read');
    const message = "history could not be read; the daemon's log has the cause";
    throw new BilletError({ code: 'unavailable', reason: 'journal_unreadable', message });
  }

  const found = stored.concat(refused).sort(byPosition);
  if (newest_first) found.reverse();
  const events: HistoryEvent[] = [];
  let bytes = 0;
  for (const { event } of found.slice(0, limit)) {
    bytes += jsonBytes(event);
    if (bytes > LIMITS.page_bytes) break;
    if (events.push(event) % EVENTS_PER_PAUSE === 0) yield;
  }
  const last = found.length > events.length ? found[events.length - 1] : undefined;
  const warnings = [...search.damage]
    .slice(0, MOST_WARNINGS)
    .map((cause) => `some events are lost: ${cause}`);
  return compact({
    events,
    next: last && `${last.revision}:${last.place}`,
    warnings: warnings.length > 0 ? warnings : undefined,
  });
}

/** A revision alone stands for all its events. */
function readCursor(text: string, isBackwards: boolean): EventPosition {
  const [, revision, place = isBackwards ? -1 : Infinity] = /^(\d{1,16})(?::(\d{1,16}))?$/.exec(text) ?? [];
  if (revision !== undefined) return { revision: Number(revision), place: Number(place) };
  throw invalid('after', `${quote(text)} is neither a revision nor the \`next\` of an earlier page`);
}
