// Reads the bodies of requests.
import { Type, type TProperties, type TSchema } from '@sinclair/typebox';
import { exactValidator } from '../../model/validate.js';
import { UUID_PATTERN } from '../uuid.js';
import type { Call } from './endpoint.js';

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
