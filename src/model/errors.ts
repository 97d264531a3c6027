import { Type, type Static } from '@sinclair/typebox';
import { Count, OneOf, Strict } from './primitives.js';

export const ErrorCode = OneOf([
  'no_valid_host',
  'invalid',
  'not_found',
  'conflict',
  'too_large',
  'overloaded',
  'unauthorized',
  'unavailable',
]);
export type ErrorCode = Static<typeof ErrorCode>;

/** How many hosts entered and left one step of the filtering. */
export const FilterCount = Strict({ name: Type.String(), start: Count, end: Count });
export type FilterCount = Static<typeof FilterCount>;

export const ErrorBody = Strict({
  code: ErrorCode,
  reason: Type.String({ description: 'A stable word for programs; the message is for people.' }),
  message: Type.String(),
  path: Type.Optional(Type.String()),
  filters: Type.Optional(Type.Array(FilterCount)),
  outcome_unknown: Type.Optional(Type.Boolean({ description: 'The call may have taken effect.' })),
  retry_after_ms: Type.Optional(Count),
  leader: Type.Optional(Type.String({ description: 'The address of the daemon that leads.' })),
});
export type ErrorBody = Static<typeof ErrorBody>;

/** A failure that a caller is meant to see. Anything else that is thrown is a bug. */
export class BilletError extends Error {
  override readonly name = 'BilletError';

  constructor(readonly body: ErrorBody) {
    super(body.message);
  }

  get code(): ErrorCode {
    return this.body.code;
  }

  get reason(): string {
    return this.body.reason;
  }

  /** The same error, with its path given from an enclosing value. */
  under(prefix: string): BilletError {
    const { path } = this.body;
    return path === undefined ? this : new BilletError({ ...this.body, path: joinPath(prefix, path) });
  }
}

export function joinPath(prefix: string, path: string): string {
  return prefix === '' || path === '' || path.startsWith('[') ? prefix + path : `${prefix}.${path}`;
}

/** Runs `read` on a part of a larger input, so that its errors name the whole path. */
export function within<T>(prefix: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof BilletError ? error.under(prefix) : error;
  }
}

/** The error of one entry in a batch. Anything but a caller's error is thrown on. */
export function failureOf(error: unknown, path: string): { error: ErrorBody } {
  if (error instanceof BilletError) return { error: error.under(path).body };
  throw error;
}

export function invalid(path: string, message: string, reason = 'bad_value'): BilletError {
  return new BilletError({ code: 'invalid', reason, message, path });
}

export function tooLarge(path: string, message: string): BilletError {
  return new BilletError({ code: 'too_large', reason: 'over_limit', message, path });
}

export function notFound(path: string, what: string, name: string): BilletError {
  const reason = `unknown_${what.replaceAll(' ', '_')}`;
  return new BilletError({ code: 'not_found', reason, message: `there is no ${what} ${quote(name)}`, path });
}

const MOST_NAMED = 10;

export function ambiguousHost(path: string, service: string, nodes: readonly string[]): BilletError {
  const named = nodes
    .toSorted()
    .slice(0, MOST_NAMED)
    .map((node) => quote(node));
  const more = nodes.length > MOST_NAMED ? ` and ${nodes.length - MOST_NAMED} more` : '';
  const message = `${quote(service)} is the service of several hosts; name one of ${named.join(', ')}${more}`;
  return invalid(path, message, 'ambiguous_host');
}

export function conflict(reason: string, message: string, path?: string): BilletError {
  return new BilletError({ code: 'conflict', reason, message, ...(path !== undefined && { path }) });
}

const LONGEST_QUOTE = 80;

/** A user's text for a message: escaped, and cut so that an error is never as large as its cause. */
export function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}
