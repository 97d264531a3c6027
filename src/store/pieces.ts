// A whole state as the pieces of a snapshot.
import { eachBit, countBits, type Bitmap } from '../fleet/bitmap.js';
import { HOST } from '../fleet/claims/claim-record.js';
import { RecordPages } from '../fleet/claims/record-pages.js';
import { TextList } from '../fleet/claims/text-pool.js';
import { catalogOf, textsOf, type FleetImage } from '../fleet/fork.js';
import { hostRecord } from '../fleet/host-form.js';
import { HostTable } from '../fleet/host-table.js';
import { Flag } from '../fleet/layout.js';
import { chunksOf } from '../model/values.js';
import type { ObjectRecord } from '../model/records.js';
import { extend, newDraft } from './record-draft.js';
import { RecordEncoder } from './record-encoder.js';

// A piece rides on a commit, which it should not make much slower.
const PIECE_CLAIMS = 1024;
const PIECE_OBJECTS = 128;
const HOSTS_PER_TABLE = 1024;

/** Makes the pieces of a fork's image, in another thread. */
export interface SnapshotTask {
  readonly image: FleetImage;
  /** The key of the first piece, on which its checksum depends. */
  readonly firstKey: number;
}

export function performSnapshot({ image, firstKey }: SnapshotTask): Generator<Uint8Array<ArrayBuffer>, void> {
  const records = new RecordPages(new TextList(textsOf(image)), image.claims.pages);
  return piecesOf(image.revision, objectsOf(image), records, image.claims.live, firstKey);
}

function* objectsOf(image: FleetImage): Iterable<ObjectRecord> {
  let table!: HostTable;
  for (let row = 0; row < image.hosts.end; row++) {
    // A table keeps what it has parsed, and each host's own documents are needed only once.
    if (row % HOSTS_PER_TABLE === 0) table = new HostTable(image.hosts.layout);
    if (table.has(row, Flag.Present)) yield hostRecord(table, row, table.identity(row).name);
  }
  yield* catalogOf(image);
}

/** Each piece has a buffer of its own, so that it can be moved between threads. */
export function* piecesOf(
  revision: number,
  objects: Iterable<ObjectRecord>,
  { texts, pages }: RecordPages,
  live: Bitmap,
  firstKey: number,
): Generator<Uint8Array<ArrayBuffer>, void> {
  // A list of its own, since each tells only one encoder of its texts.
  const records = new RecordPages(new TextList(texts.texts), pages);
  const encoder = new RecordEncoder();
  let key = firstKey;
  const piece = (some: readonly ObjectRecord[], claimed: readonly number[]) => {
    const draft = extend(newDraft(revision), { objects: some, records, released: [], lapsed: [], claimed });
    return new Uint8Array(encoder.encode(draft, key++));
  };
  for (const some of chunksOf(objects, PIECE_OBJECTS)) yield piece(some, []);
  for (const slots of chunksOf(hostByHost(records, live), PIECE_CLAIMS)) yield piece([], slots);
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
