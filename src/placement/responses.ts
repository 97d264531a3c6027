// Answers and errors, in Placement's form.
import { STATUS_CODES } from 'node:http';
import type { ErrorBody, ErrorCode } from '../model/errors.js';
import { PREFIX, type Answer } from './endpoints/endpoint.js';

export const LATEST = 39;
export const VERSIONS = { min_version: '1.0', max_version: `1.${LATEST}` };

export interface Response {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** An error that only HTTP has a word for. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
    readonly code = 'undefined_code',
  ) {
    super(message);
  }
}

const STATUS: Record<ErrorCode, number> = {
  invalid: 400,
  unauthorized: 403,
  not_found: 404,
  conflict: 409,
  no_valid_host: 409,
  too_large: 413,
  overloaded: 503,
  unavailable: 503,
};

/** The reasons that are also Placement's codes. */
const CODE = /^(concurrent_update|duplicate_name|(inventory|resource_provider|query)\..*)$/;

export function httpErrorOf({ code, reason, message, path }: ErrorBody): HttpError {
  const headers = STATUS[code] === 503 ? { 'retry-after': '1' } : undefined;
  const where = code === 'invalid' && path?.includes('.') ? ` (at ${path.slice(0, 400)})` : '';
  return new HttpError(STATUS[code], message + where, headers, CODE.exec(reason)?.[0]);
}

/** `origin` is how the caller reached the daemon. */
export function successResponse(
  { status, body, location, isDated }: Answer,
  version: number,
  origin: string,
): Response {
  const headers: Response['headers'] = {};
  if (body !== undefined) headers['content-type'] = 'application/json';
  if (location !== undefined) headers.location = origin + PREFIX + location;
  if (version >= 15 && (isDated ?? body !== undefined)) headers['last-modified'] = new Date().toUTCString();
  if (version >= 15 && (isDated || body !== undefined)) headers['cache-control'] = 'no-cache';
  const text = typeof body === 'object' ? JSON.stringify(body) : (body ?? '');
  return { status: status ?? (body === undefined ? 204 : 200), headers, body: text };
}

/** `version` is undefined if the request did not get as far as having one. */
export function errorResponse(
  error: HttpError,
  version: number | undefined,
  id: string,
  accept = '',
): Response {
  const { status, message: detail } = error;
  const title = STATUS_CODES[status];
  if (accepts(accept, 'text/html') && !accepts(accept, 'application/json')) {
    const text = detail.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
    const body = `<!doctype html><title>${status} ${title}</title><h1>${title}</h1><p>${text}</p>`;
    return { status, headers: { ...error.headers, 'content-type': 'text/html; charset=utf-8' }, body };
  }
  const code = version !== undefined && version >= 23 ? `placement.${error.code}` : undefined;
  const range = status === 406 && version === undefined ? VERSIONS : {};
  const body = JSON.stringify({ errors: [{ status, title, detail, code, request_id: id, ...range }] });
  return { status, headers: { ...error.headers, 'content-type': 'application/json' }, body };
}

export function accepts(header: string, type: string): boolean {
  const ranges = ['*/*', type, type.replace(/\/.*/, '/*')];
  const isFor = (offer: string) => ranges.includes(mediaTypeOf(offer)) && !/;\s*q=0(\.0*)?\s*$/.test(offer);
  return header === '' || header.split(',').some(isFor);
}

export const mediaTypeOf = (header = '') => header.split(';', 1)[0]!.trim().toLowerCase();
