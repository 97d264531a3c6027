// Finds hosts by what is typed. Letter case never matters.
//
// A search is as exact as its words. Whatever is a whole name or value somewhere in the fleet matches only that, and
// so does anything with quotes or `=`. Any other word matches the values that contain it.
import { CONDITIONS, type MapHost } from './hosts.js';

export interface Found {
  readonly hosts: readonly MapHost[];
  /** The words that had to be matched as parts of values. */
  readonly partial: readonly string[];
}

/** A word, or a quoted text with or without a key. Phones type curly quotes. */
const WORD = /([^\s=]+=)?(?:["“”]([^"“”]*)["“”]?|['‘’]([^'‘’]*)['‘’]?)|\S+/g;

const normal = (text: string) => text.toLowerCase().replace(/\s+/g, ' ').replace(/ ?= ?/g, '=').trim();

/** Every host has pairs such as `name=…`, whose keys are not what the user looks for. */
const isPartOf = (word: string, term: string) => term.includes(word) && !term.includes('=');

export class HostSearch {
  /** The hosts under each of their values, label keys and `key=value` pairs. Built by the first search. */
  #index: Map<string, MapHost[]> | undefined;

  constructor(private readonly hosts: readonly MapHost[]) {}

  /** The hosts that match every word. */
  find(query: string): Found {
    let { hosts } = this;
    const partial: string[] = [];
    for (const { term, isExact } of this.#termsOf(normal(query))) {
      const index = this.#indexed();
      const terms = isExact ? [term] : [...index.keys()].filter((each) => isPartOf(term, each));
      const matching = new Set(terms.flatMap((each) => index.get(each) ?? []));
      hosts = hosts.filter((host) => matching.has(host));
      if (!isExact) partial.push(term);
    }
    return { hosts, partial };
  }

  /** The host of that very name, or else those with that short name, service name, address or UUID. */
  named(text: string): MapHost[] {
    const exact = this.hosts.filter(({ name }) => name === text);
    const wanted = normal(text);
    if (exact.length > 0) return exact;
    return this.hosts.filter(({ names }) => names.some((name) => normal(name) === wanted));
  }

  *#termsOf(query: string): Iterable<{ term: string; isExact: boolean }> {
    const words = [...query.matchAll(WORD)];
    for (let at = 0; at < words.length;) {
      // The longest run of words that is one value, such as `Room B`, needs no quotes.
      const runTo = (end: number) => query.slice(words[at]!.index, words[end]?.index).trim();
      let end = words.length;
      while (end > at && !this.#indexed().has(runTo(end))) end--;

      const [word, key = '', double, single] = words[at]!;
      const quoted = double ?? single;
      const isCondition = CONDITIONS.some((condition) => condition === word);
      if (isCondition && end <= at + 1) yield { term: `state=${word}`, isExact: true };
      else if (end > at) yield { term: runTo(end), isExact: true };
      else if (quoted !== undefined) yield { term: key + quoted.trim(), isExact: true };
      else yield { term: word, isExact: word.includes('=') };
      at = Math.max(end, at + 1);
    }
  }

  #indexed(): Map<string, MapHost[]> {
    if (this.#index) return this.#index;
    const index = (this.#index = new Map<string, MapHost[]>());
    // Most values are shared by many hosts, so each is put in its normal form once.
    const lists = new Map<string, MapHost[]>();
    const listOf = (text: string) => {
      const term = normal(text);
      const list = index.get(term) ?? index.set(term, []).get(term)!;
      lists.set(text, list);
      return list;
    };
    for (const host of this.hosts) {
      for (const term of host.terms) (lists.get(term) ?? listOf(term)).push(host);
    }
    return index;
  }
}

/** Without the quotes that may be around it. */
export function unquoted(text: string): string {
  return text.trim().replace(/^["“”'‘’](.+)["“”'‘’]$/, '$1');
}
