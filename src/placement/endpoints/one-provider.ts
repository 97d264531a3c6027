// What the endpoints of one provider share: finding it, and its generation.
import type { TProperties } from '@sinclair/typebox';
import { conflict, notFound } from '../../model/errors.js';
import { Strict } from '../../model/primitives.js';
import type { Books } from '../books/books.js';
import type { ResourceProvider } from '../books/resource-provider.js';
import { normalId } from '../uuid.js';
import { Generation } from './bodies.js';
import type { Answer, Call } from './endpoint.js';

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
