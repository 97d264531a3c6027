// From a record's outline to the events that were asked for.
import { HOST, LONG_ID, packId, readId } from '../../fleet/claims/claim-record.js';
import { TextList } from '../../fleet/claims/text-pool.js';
import { EXPIRE, type HistoryEvent } from '../../model/history.js';
import { compact } from '../../model/values.js';
import type { Rows } from '../columns.js';
import { openOutline } from '../record-reader.js';
import type { Section } from '../record.js';

/** Events are ordered by revision, and within one by place. */
export interface EventPosition {
  readonly revision: number;
  readonly place: number;
}

export interface Found extends EventPosition {
  readonly event: HistoryEvent;
}

type Details = Omit<HistoryEvent, 'revision' | 'at' | 'op'> & { op?: string };

export class EventFinder {
  /** Bytes that an outline must have, if it has a wanted event. */
  private readonly needles: Buffer[] = [];
  private readonly idWords = new Int32Array(LONG_ID);
  private readonly isIdInWords: boolean;

  constructor(
    private readonly instance: string | undefined,
    private readonly hosts: ReadonlySet<string> | undefined,
    private readonly since: number,
  ) {
    // Without the first quote, since a search is slow for what begins with a common byte.
    const inJson = (name: string) => Buffer.from(JSON.stringify(name).slice(1));
    if (hosts?.size === 1) this.needles.push(...[...hosts].map(inJson));
    this.isIdInWords = instance !== undefined && packId(instance, this.idWords, 0);
    if (instance === undefined) return;
    // Columns keep each four characters of such an id together.
    const words = instance.match(/.{1,4}/gs)!.map((word) => Buffer.from(word, 'latin1'));
    this.needles.unshift(...(this.isIdInWords ? words.reverse() : [inJson(instance)]));
  }

  /** A quick test of one outline, or of many in a row. */
  mayFindIn(bytes: Buffer): boolean {
    return this.needles.every((needle) => bytes.includes(needle));
  }

  *eventsIn(outline: Buffer): Generator<Found, void> {
    if (!this.mayFindIn(outline)) return;
    const { keys, claims, firstRevision, names, sections } = openOutline(outline);
    const list = new TextList([undefined, ...names.map((name) => name || undefined)]);
    let [key, claim] = [0, 0];
    for (const [index, section] of sections.entries()) {
      const { at = -Infinity, op, by, released = 0, lapsed = 0, claimed = 0 } = section;
      const revision = firstRevision + index;
      if (at >= this.since) {
        for (const [place, details] of this.detailsIn(section, list, keys, key, claims, claim)) {
          yield { revision, place, event: compact({ revision, at, by, op: op!, ...details }) };
        }
      }
      key += released + lapsed;
      claim += claimed;
    }
  }

  /** Each has the same place whatever is asked for. */
  private *detailsIn(
    { edits = [], updates = [], departures, released = 0, lapsed = 0, claimed = 0 }: Section,
    names: TextList,
    keys: Rows,
    firstKey: number,
    claims: Rows,
    firstClaim: number,
  ): Generator<[number, Details], void> {
    let place = 0;
    const ofObjects = this.instance === undefined;
    for (const [kind, objects, type, list] of edits) {
      const isOfMembers = type === 'joined' || type === 'left';
      for (const each of isOfMembers ? list! : objects) {
        const host = isOfMembers || kind === 'hosts' ? each : undefined;
        if (ofObjects && this.isWanted(host))
          yield [
            place,
            isOfMembers
              ? { type, host, kind, name: objects[0] }
              : { type, host, kind, name: each, fields: list },
          ];
        place++;
      }
    }

    // A guest that was moving when it was released had a claim on its destination too.
    const destinations = new Map(released > 0 ? departures : []);
    for (let row = 0; row < released + lapsed; row++, place++) {
      const at = (firstKey + row) * keys.width;
      const to = destinations.size > 0 ? destinations.get(readId(keys.words, at, names)) : undefined;
      const guest = this.guestAt(keys, at, names, undefined, to);
      if (!guest) continue;
      // A hold may lapse in the course of anyone's call.
      yield [
        place,
        row < released
          ? { type: 'released', ...guest }
          : { by: undefined, op: EXPIRE, type: 'lapsed', ...guest },
      ];
    }

    for (let row = 0, next = 0; row < claimed; row++, place++) {
      const update = updates[next]?.[0] === row ? updates[next++] : undefined;
      const guest = this.guestAt(claims, (firstClaim + row) * claims.width, names, update?.[2], update?.[3]);
      if (!guest) continue;
      const type = update?.[1] ?? 'placed';
      yield [
        place,
        type === 'moving' && !this.hosts ? { type, ...guest, host: guest.to } : { type, ...guest },
      ];
    }
  }

  /** Undefined unless it is wanted. An event that concerns two hosts is given as that of the one asked for. */
  private guestAt({ words }: Rows, at: number, list: TextList, from?: string, to?: string) {
    if (this.instance !== undefined && !this.isInstance(words, at, list)) return undefined;
    const own = list.texts[words[at + HOST]!];
    const host = this.isWanted(own) ? own : this.isWanted(from) ? from : this.isWanted(to) ? to : undefined;
    return host === undefined ? undefined : { instance: readId(words, at, list), host, from, to };
  }

  private isInstance(words: Int32Array, at: number, { texts }: TextList): boolean {
    if (!this.isIdInWords) return texts[words[at + LONG_ID]!] === this.instance;
    for (let word = 0; word < LONG_ID; word++) if (words[at + word] !== this.idWords[word]) return false;
    return true;
  }

  private isWanted(host: string | undefined): boolean {
    return !this.hosts || (host !== undefined && this.hosts.has(host));
  }
}
