import { createHash } from 'node:crypto';

/** Placement takes a UUID with or without its hyphens, in either case. */
export const UUID_PATTERN = '^(?:[0-9a-fA-F]-?){32}$';
const UUID = new RegExp(UUID_PATTERN);

/** Drawn at random, once, for billet's names. */
const NAMESPACE = Buffer.from('6f1c0b5e8d2a4c7e9b3f5a1d7c4e2b90', 'hex');

const hyphenated = (hex: string) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** The usual spelling, or undefined if the text is no UUID. */
export function parseUuid(text: string): string | undefined {
  return UUID.test(text) ? hyphenated(text.replaceAll('-', '').toLowerCase()) : undefined;
}

/** The usual spelling of a UUID. Any other text stays as it is. */
export const normalId = (text: string) => parseUuid(text) ?? text;

/** The version 5 UUID of something that has only a name. */
export function uuidFromName(name: string): string {
  const bytes = createHash('sha1').update(NAMESPACE).update(name).digest();
  bytes[6] = (bytes[6]! & 0x0f) | 0x50;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  return hyphenated(bytes.toString('hex', 0, 16));
}
