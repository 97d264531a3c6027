// What an endpoint is given and gives back, and the parts that their bodies are made of.
import { Type, type TProperties, type TSchema } from '@sinclair/typebox';
import { conflict, notFound, tooLarge } from '../../model/errors.js';
import { Strict } from '../../model/primitives.js';
import { exactValidator } from '../../model/validate.js';
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { normalId, UUID_PATTERN } from '../uuid.js';

export const PREFIX = '/placement';

export interface Call {
  /** The minor version: 39 for 1.39. */
  readonly version: number;
  /** What stood for each `*` in the path. */
  readonly path: readonly string[];
  readonly query: string;
  json(): unknown;
}

export interface Answer {
  /** Without one, 200 if there is a body, and otherwise 204. */
  readonly status?: number;
  /** Text is JSON already. */
  readonly body?: object | string;
  /** A path below `PREFIX`. */
  readonly location?: string;
  /** Whether it has `last-modified`, if that does not follow from its having a body. */
  readonly isDated?: boolean;
}

export interface Endpoint {
  /** A method and a path below `PREFIX`. */
  readonly route: `${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`;
  /** The minor versions that have it. */
  readonly since?: number;
  readonly until?: number;
  /** Before `since`, it is a method that the path does not take, not a path that is missing. */
  readonly isNewMethod?: true;
  /** It is a PUT that takes no body. */
  readonly isBare?: true;
  /** A reader of the project that the query names may call it. */
  readonly isOfProject?: true;
  /** An error that it throws undoes what it has written. */
  handle(books: Books, call: Call): Answer | OpWork<Answer>;
}

export const Uuid = Type.String({ pattern: UUID_PATTERN, title: 'a UUID' });
export const Generation = Type.Integer();

/** Makes the reader of a body whose schema depends on the version. `from` gives fields only from some version on. */
export function bodyReader<T>(
  schemaAt: (from: (first: number, fields: TProperties) => TProperties, version: number) => TSchema,
): (call: Call) => T {
  const validators: ((value: unknown) => unknown)[] = [];
  return (call) => {
    const { version } = call;
    validators[version] ??= exactValidator(
      schemaAt((first, fields) => (version >= first ? fields : {}), version),
    );
    return validators[version](call.json()) as T;
  };
}

/** A body that replaces one part of a provider, if that has not changed since it was read. */
export const Replacing = (fields: TProperties) =>
  Strict({ ...fields, resource_provider_generation: Generation });
export interface Replacement {
  resource_provider_generation: number;
}

export function checkGeneration(books: Books, provider: ResourceProvider, body: Replacement): void {
  const [actual, given] = [books.generationOf(provider), body.resource_provider_generation];
  if (actual !== given)
    throw conflict(
      'concurrent_update',
      `the provider ${provider.uuid} is at generation ${actual}, not ${given}`,
    );
}

export function withGeneration(books: Books, provider: ResourceProvider, fields: object): Answer {
  return { body: { ...fields, resource_provider_generation: books.generationOf(provider) } };
}

/** The one that the path names. */
export function providerOf({ directory }: Books, { path: [uuid] }: Call): ResourceProvider {
  const provider = directory.withUuid(normalId(uuid!));
  if (provider === undefined) throw notFound('', 'resource provider', uuid!);
  return provider;
}

/** A string cannot be much longer than twice this. */
const LONGEST_LIST = 2 ** 28;

/** The entries of a long answer, each already in JSON. Placement's API has no pages. */
export class Entries {
  private readonly texts: string[] = [];
  private length = 0;

  add(text: string): void {
    this.texts.push(text);
    if ((this.length += text.length) > LONGEST_LIST)
      throw tooLarge(
        '',
        `the answer would be over ${LONGEST_LIST / 2 ** 20} MiB; billet's own API has it in pages`,
      );
  }

  join(): string {
    return this.texts.join();
  }
}
