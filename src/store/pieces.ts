// A whole state as the pieces of a snapshot.
import { eachBit, countBits, type Bitmap } from '../fleet/bitmap.js';
import { END_OF_TEXTS, FIRST_DOCUMENT, HOST } from '../fleet/claims/claim-record.js';
import { RecordPages } from '../fleet/claims/record-pages.js';
import { TextList } from '../fleet/claims/text-pool.js';
import { catalogOf, textsOf, type FleetImage } from '../fleet/fork.js';
import { batchesOf } from '../fleet/host-batch.js';
import { HostTable } from '../fleet/host-table.js';
import { chunksOf } from '../model/values.js';
import type { ObjectRecord } from '../model/records.js';
import { encodeHosts } from './host-piece.js';
import { extend, newDraft } from './record-draft.js';
import { RecordEncoder } from './record-encoder.js';

// A piece rides on a commit, which it should not make much slower.
const PIECE_CLAIMS = 4096;
const PIECE_OBJECTS = 256;
/** Most texts are far shorter. A piece ends once its long ones add up to `PIECE_TEXT`. */
const LONG_TEXT = 256;
const PIECE_TEXT = 256 * 1024;

/** Makes the pieces of a fork's image, in another thread. */
export interface SnapshotTask {
  readonly image: FleetImage;
  /** The key of the first piece, on which its checksum depends. */
  readonly firstKey: number;
}

export function* performSnapshot({
  image,
  firstKey,
}: SnapshotTask): Generator<Uint8Array<ArrayBuffer>, void> {
  let key = firstKey;
  for (const batch of batchesOf(new HostTable(image.hosts.layout), image.hosts.end))
    yield new Uint8Array(encodeHosts(batch, key++));
  const records = new RecordPages(new TextList(textsOf(image)), image.claims.pages);
  yield* piecesOf(image.revision, catalogOf(image), records, image.claims.live, key);
}

/** Each piece has a buffer of its own, so that it can be moved between threads. */
export function* piecesOf(
  revision: number,
  objects: Iterable<ObjectRecord>,
  { texts, pages }: RecordPages,
  live: Bitmap,
  firstKey: number,
): Generator<Uint8Array<ArrayBuffer>, void> {
  // A list of its own, because `takeNew` gives each text out only once, and this encoder needs them all.
  const records = new RecordPages(new TextList(texts.texts), pages);
  const encoder = new RecordEncoder();
  let key = firstKey;
  const piece = (some: readonly ObjectRecord[], claimed: readonly number[]) => {
    const draft = extend(newDraft(revision), { objects: some, records, released: [], lapsed: [], claimed });
    return new Uint8Array(encoder.encode(draft, key++));
  };
  for (const some of chunksOf(objects, PIECE_OBJECTS)) yield piece(some, []);
  const slots = hostByHost(records, live);
  for (let from = 0; from < slots.length;) {
    const some = pieceFrom(records, slots.subarray(from, from + PIECE_CLAIMS));
    yield piece([], some);
    from += some.length;
  }
}

/** As many of the first as a piece takes. */
function pieceFrom(records: RecordPages, slots: Int32Array): number[] {
  const taken: number[] = [];
  const long = new Set<number>();
  for (let length = 0; taken.length < slots.length && length < PIECE_TEXT;) {
    const slot = slots[taken.length]!;
    taken.push(slot);
    for (let field = FIRST_DOCUMENT; field < END_OF_TEXTS; field++) {
      const number = records.word(slot, field);
      const more = records.texts.texts[number]?.length ?? 0;
      if (more >= LONG_TEXT && long.size < long.add(number).size) length += more;
    }
  }
  return taken;
}

/** A piece then names few hosts, and a restart charges each host while its row is in the cache. */
function hostByHost(records: RecordPages, live: Bitmap): Int32Array {
  const starts = new Int32Array(records.texts.texts.length + 1);
  eachBit(live, (slot) => starts[records.word(slot, HOST) + 1]!++);
  for (let host = 1; host < starts.length; host++) starts[host]! += starts[host - 1]!;
  const slots = new Int32Array(countBits(live));
  eachBit(live, (slot) => (slots[starts[records.word(slot, HOST)]!++] = slot));
  return slots;
}
