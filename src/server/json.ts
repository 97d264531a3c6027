// JSON bodies in, and replies out under a fitting status.
import { invalid, joinPath, tooLarge, type ErrorBody, type ErrorCode } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { checkBodyBulk } from './bulk.js';
import type { HttpResponse } from './transport.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** An empty body is `{}`. What it lets through, a WebSocket frame could have carried too. */
export function readJson(body: Buffer): unknown {
  checkBodyBulk(body);
  let value: unknown;
  try {
    value = JSON.parse(utf8.decode(body).trim() || '{}');
  } catch (error) {
    throw invalid(
      '',
      `the body is not JSON in UTF-8: ${(error as Error).message.toWellFormed()}`,
      'bad_json',
    );
  }
  checkValue(value, []);
  return value;
}

// An escape such as \ud800 is legal JSON, but it would not come back the same from the journal.
function checkValue(value: unknown, keys: (string | number)[]): void {
  if (typeof value === 'string' && !value.isWellFormed()) {
    throw invalid(pathOf(keys), 'text may not hold half of a surrogate pair', 'bad_json');
  }
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    if (keys.length === LIMITS.nesting) {
      throw tooLarge(pathOf(keys), `values may nest at most ${LIMITS.nesting} deep`);
    }
    checkValue(key, keys);
    keys.push(key);
    checkValue(child, keys);
    keys.pop();
  }
}

function pathOf(keys: (string | number)[]): string {
  return keys.reduce<string>((path, key) => joinPath(path, typeof key === 'number' ? `[${key}]` : key), '');
}

export function jsonResponse(
  /** Text is taken to be JSON already. */
  value: object | string,
  status = 200,
  headers: Record<string, string> = {},
): HttpResponse {
  return {
    status,
    headers: { 'content-type': 'application/json', ...headers },
    body: `${typeof value === 'string' ? value : JSON.stringify(value)}\n`,
  };
}

const STATUS: Record<ErrorCode, number> = {
  invalid: 400,
  unauthorized: 403,
  not_found: 404,
  conflict: 409,
  no_valid_host: 409,
  too_large: 413,
  overloaded: 429,
  unavailable: 503,
};

/** Of the reasons for `unauthorized`, those that ask for a token. */
const CHALLENGES = new Map([
  ['missing_token', 'Bearer realm="billet"'],
  ['bad_token', 'Bearer realm="billet", error="invalid_token"'],
]);

export function errorResponse(error: ErrorBody): HttpResponse {
  const challenge = CHALLENGES.get(error.reason);
  if (challenge) return jsonResponse({ error }, 401, { 'www-authenticate': challenge });
  const mayRetry = error.code === 'overloaded' || error.code === 'unavailable';
  const seconds = Math.max(1, Math.ceil((error.retry_after_ms ?? 0) / 1000));
  return jsonResponse({ error }, STATUS[error.code], mayRetry ? { 'retry-after': String(seconds) } : {});
}
