// The names of resource classes and of traits. One exists if it is standard, was registered, or is on some provider:
// billet's own API takes any name without asking.
import type { FleetState } from '../../fleet/state.js';
import { conflict, invalid, notFound, quote, tooLarge } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { SHARING_TRAIT } from '../../model/provider.js';
import { OS_RESOURCE_CLASSES, OS_TRAITS } from '../standard-names.js';
import type { Books } from './books.js';

const CUSTOM = /^CUSTOM_[A-Z0-9_]{1,248}$/;

export class Vocabulary {
  constructor(
    readonly noun: string,
    private readonly kind: 'custom_classes' | 'custom_traits',
    private readonly standard: ReadonlySet<string>,
    readonly inUse: (books: Books) => ReadonlySet<string>,
  ) {}

  all(books: Books): string[] {
    return [...new Set([...this.standard, ...books.state.catalog[this.kind].keys(), ...this.inUse(books)])];
  }

  has(books: Books, name: string): boolean {
    return this.standard.has(name) || books.state.catalog[this.kind].has(name) || this.inUse(books).has(name);
  }

  /** For a name in a request's path. */
  find(books: Books, name: string): string {
    if (this.has(books, name)) return name;
    throw notFound('', this.noun, name);
  }

  /** For names in a request's query or body. */
  check(books: Books, names: Iterable<string>): void {
    for (const name of names)
      if (!this.has(books, name)) throw invalid('', `there is no ${this.noun} ${quote(name)}`);
  }

  /** Says whether it is new. */
  register(books: Books, name: string): boolean {
    if (!CUSTOM.test(name)) {
      const rule = 'CUSTOM_ and then capital letters, digits and underscores, up to 255 in all';
      throw invalid('', `${quote(name)} cannot be a custom ${this.noun}: use ${rule}`);
    }
    const registered = books.state.catalog[this.kind];
    if (registered.has(name)) return false;
    if (registered.size >= LIMITS.traits)
      throw tooLarge('', `at most ${LIMITS.traits} such names may be registered`);
    const isNew = !this.has(books, name);
    books.put(this.kind, name, {});
    return isNew;
  }

  unregister(books: Books, name: string): void {
    if (this.standard.has(this.find(books, name)))
      throw invalid('', `the ${this.noun} ${name} is standard, and stays`);
    if (this.inUse(books).has(name)) throw conflict('in_use', `some provider has the ${this.noun} ${name}`);
    books.put(this.kind, name, undefined);
  }
}

/** Keeps the answer until a host is edited or the providers' names change. */
function cached(read: (books: Books) => Iterable<string>): Vocabulary['inUse'] {
  const known = new WeakMap<FleetState, { version: string; names: ReadonlySet<string> }>();
  return (books) => {
    const { state, directory } = books;
    const version = [
      state.hosts.described.generation,
      state.providers.namesVersion,
      directory.sharing.size,
    ].join();
    if (known.get(state)?.version !== version) known.set(state, { version, names: new Set(read(books)) });
    return known.get(state)!.names;
  };
}

function* classesInUse({ state: { hosts, providers } }: Books): Iterable<string> {
  yield* providers.classes.keys();
  for (const [name, { stepSize }] of hosts.table.resources) if (stepSize.some((step) => step > 0)) yield name;
}

function* traitsInUse({ state: { hosts, providers }, directory }: Books): Iterable<string> {
  yield* providers.traits.keys();
  if (directory.sharing.size > 0) yield SHARING_TRAIT;
  const { traitBits, layout } = hosts.table;
  const words = traitBits.map((column) => column.reduce((all, word) => all | word, 0));
  yield* layout.traitNames.filter((_, bit) => words[bit >>> 5]! & (1 << bit)) as string[];
}

export const CLASSES = new Vocabulary(
  'resource class',
  'custom_classes',
  OS_RESOURCE_CLASSES,
  cached(classesInUse),
);
export const TRAITS = new Vocabulary('trait', 'custom_traits', OS_TRAITS, cached(traitsInUse));
