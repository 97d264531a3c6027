// Hosts' strings and maps, kept as JSON in one shared, append-only buffer. A document's id is its offset, and
// like hosts share one. Bytes not yet written are zeros, which are never JSON, so a worker that looks too
// early throws instead of caching a wrong value.
import { Buffer } from 'node:buffer';

/** The id of no document. */
export const ABSENT = 0;
const LENGTH_BYTES = 4;

export class DictionaryReader {
  private readonly bytes: Buffer;
  private readonly parsed = new Map<number, unknown>();

  constructor(readonly buffer: ArrayBufferLike) {
    this.bytes = Buffer.from(buffer);
  }

  text(id: number): string {
    const start = id + LENGTH_BYTES;
    return this.bytes.toString('utf8', start, start + this.bytes.readUInt32LE(id));
  }

  /** Frozen, because every reader is handed the same object. */
  get<T>(id: number): T | undefined {
    if (id === ABSENT) return undefined;
    let value = this.parsed.get(id);
    if (value === undefined) this.parsed.set(id, (value = deepFreeze(JSON.parse(this.text(id)))));
    return value as T;
  }
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

const jsonOfFrozen = new WeakMap<object, string>();

/** A frozen value is one that many share, so its text is kept. */
export function jsonOf(value: unknown): string {
  if (typeof value !== 'object' || value === null || !Object.isFrozen(value)) return JSON.stringify(value);
  if (!jsonOfFrozen.has(value)) jsonOfFrozen.set(value, JSON.stringify(value));
  return jsonOfFrozen.get(value)!;
}

export class DictionaryWriter {
  readonly buffer: SharedArrayBuffer;
  private readonly bytes: Buffer;
  private readonly ids = new Map<string, number>();
  end = LENGTH_BYTES;

  /** `start` is the used part of another dictionary, whose ids then hold here too. */
  constructor(size: number, start?: Uint8Array) {
    this.buffer = new SharedArrayBuffer(size);
    this.bytes = Buffer.from(this.buffer);
    if (start === undefined) return;
    this.bytes.set(start);
    this.end = start.length;
  }

  static sizeOf(text: string): number {
    return LENGTH_BYTES + Buffer.byteLength(text);
  }

  /** The document's id, or undefined if it is new and there is no room for it. */
  intern(text: string): number | undefined {
    const known = this.ids.get(text);
    if (known !== undefined) return known;
    if (this.end + DictionaryWriter.sizeOf(text) > this.bytes.length) return undefined;
    const id = this.end;
    const length = this.bytes.write(text, id + LENGTH_BYTES);
    this.bytes.writeUInt32LE(length, id);
    this.end += LENGTH_BYTES + length;
    this.ids.set(text, id);
    return id;
  }
}
