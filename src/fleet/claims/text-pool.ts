// Claims refer to names and JSON documents by number, so that a claim is a few integers and equal values are kept once.
import { deepFreeze } from '../dictionary.js';

/** The number of no text. */
export const NO_TEXT = 0;

/** A document this long is worth keeping parsed even for one claim. */
const COSTLY_TO_PARSE = 1024;

const RECENT_NAMES = 4096;

/** Two lists of one length. */
export interface NumberedTexts {
  readonly numbers: readonly number[];
  readonly texts: readonly string[];
}

/** Texts by number, for reading. */
export class TextList {
  protected readonly parsed: unknown[] = [];
  /** The numbers given out since `takeNew` was last called, if it ever was. */
  protected fresh: Set<number> | undefined;

  /** `texts[NO_TEXT]` is undefined. */
  constructor(readonly texts: (string | undefined)[]) {}

  /** Without this, every document is kept once it has been parsed. */
  protected keepsParsed?(number: number): boolean;

  /** For the one reader that keeps a copy: at first every text, and then those that were numbered since. */
  takeNew(): NumberedTexts {
    const numbers: number[] = [];
    for (const number of this.fresh ?? this.texts.keys())
      if (this.texts[number] !== undefined) numbers.push(number);
    if (this.fresh?.size !== 0) this.fresh = new Set();
    return { numbers, texts: numbers.map((number) => this.texts[number]!) };
  }

  /** The document that a text spells. One that several readers may be given is frozen. */
  document<T>(number: number, parse: (json: string) => T = JSON.parse): T | undefined {
    if (number === NO_TEXT) return undefined;
    const known = this.parsed[number];
    if (known !== undefined) return known as T;
    const value = parse(this.texts[number]!);
    if (this.keepsParsed?.(number) === false) return value;
    while (this.parsed.length < number) this.parsed.push(undefined); // A gap would make the array a hash table.
    return (this.parsed[number] = deepFreeze(value));
  }
}

/** Counts each text's users, and frees it with the last. */
export class TextPool extends TextList {
  private readonly numbers = new Map<string, number>();
  private readonly users: number[];
  private readonly spare: number[] = [];
  private readonly recentNames = new Int32Array(RECENT_NAMES);

  /** The `borrowed` texts belong to a state that this one was forked from. They are never freed. */
  constructor(borrowed: (string | undefined)[] = [undefined]) {
    super(borrowed);
    this.users = borrowed.map(() => 2 ** 29);
    borrowed.forEach((text, number) => text !== undefined && this.numbers.set(text, number));
  }

  get size(): number {
    return this.numbers.size;
  }

  find(text: string): number {
    return this.numbers.get(text) ?? NO_TEXT;
  }

  /** The text's number, with one more user. A right `guess` spares looking it up. */
  acquire(text: string | undefined, guess = NO_TEXT): number {
    if (text === undefined) return NO_TEXT;
    let number = this.texts[guess] === text ? guess : this.numbers.get(text);
    if (number === undefined) {
      number = this.spare.pop() ?? this.texts.length;
      this.numbers.set(text, number);
      this.texts[number] = text;
      this.users[number] = 0;
      this.fresh?.add(number);
    }
    this.users[number]!++;
    return number;
  }

  /** For names that come again and again, each time as a new string, which a Map would have to hash. */
  acquireName(name: string | undefined): number {
    if (name === undefined) return NO_TEXT;
    let mark = name.length;
    for (let at = Math.max(0, mark - 3); at < name.length; at++) mark = mark * 37 + name.charCodeAt(at);
    mark &= RECENT_NAMES - 1;
    return (this.recentNames[mark] = this.acquire(name, this.recentNames[mark]));
  }

  retain(number: number): void {
    this.users[number]!++;
  }

  release(number: number): void {
    if (number === NO_TEXT || --this.users[number]! > 0) return;
    this.numbers.delete(this.texts[number]!);
    this.texts[number] = undefined;
    if (number < this.parsed.length) this.parsed[number] = undefined;
    this.spare.push(number);
  }

  /** Where no two guests are alike, an object for each would undo the point of flat records. */
  protected override keepsParsed(number: number): boolean {
    return this.users[number]! > 1 || this.texts[number]!.length > COSTLY_TO_PARSE;
  }
}
