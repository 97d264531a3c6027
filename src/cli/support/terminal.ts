// All that commands print goes through here, so that no name in a fleet can steer the terminal.
import type { ErrorBody, ErrorCode } from '../../model/errors.js';

export const EXIT = { badInput: 1, refused: 2, unreachable: 3 } as const;

const EXIT_FOR: Record<ErrorCode, number> = {
  invalid: EXIT.badInput,
  not_found: EXIT.badInput,
  too_large: EXIT.badInput,
  unauthorized: EXIT.badInput,
  no_valid_host: EXIT.refused,
  conflict: EXIT.refused,
  overloaded: EXIT.unreachable,
  unavailable: EXIT.unreachable,
};

export const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** The escapes are JSON's, so a line of JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function print(lines: readonly string[]): void {
  if (lines.length > 0) console.log(lines.map(printable).join('\n'));
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2).split('\n'));
}

/** Prints a result as it is for scripts, or in words for people. */
export function show<T>(result: T, { json }: { json?: boolean }, describe: (result: T) => string[]): void {
  if (json) printJson(result);
  else print(describe(result));
}

export function warn(warnings: Iterable<string> = []): void {
  for (const warning of new Set(warnings)) console.error(printable(`warning: ${warning}`));
}

/** Reports a failure in one line, and goes on. The first one decides the exit code. */
export function fail({ code, message, path, outcome_unknown }: ErrorBody, subject?: string): void {
  const doubt = outcome_unknown && !message.includes('taken effect') ? '; it may have taken effect' : '';
  console.error(printable(['error', subject, path, message + doubt].filter(Boolean).join(': ')));
  process.exitCode ??= EXIT_FOR[code];
}

/** What messages call a file. */
export const nameOf = (file: string): string => (file === '-' ? 'standard input' : file);
