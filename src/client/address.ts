import { invalid, quote } from '../model/errors.js';

const SCHEMES = new Map([
  ['ws:', 'ws:'],
  ['wss:', 'wss:'],
  ['http:', 'ws:'],
  ['https:', 'wss:'],
]);

const FORMS = 'HOST:PORT, or a ws, wss, http or https URL';

/** The WebSocket URL for `ws://`, `wss://`, `http://`, `https://` or `HOST:PORT`. The path defaults to /v1. */
export function socketUrl(address: string): URL {
  const text = address.includes('://') ? address : `ws://${address.trim()}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const scheme = url && SCHEMES.get(url.protocol);
  // A URL parser would read a port alone as an IPv4 address.
  if (!url || !scheme || /^\s*\d+\s*$/.test(address)) {
    throw invalid('url', `${quote(address)} is not a daemon's address: use ${FORMS}`);
  }
  url.protocol = scheme;
  url.pathname = url.pathname.replace(/\/$/, '') || '/v1';
  url.hash = '';
  return url;
}

/** At least one URL. A text may hold several addresses, joined by commas. */
export function socketUrls(addresses: string | readonly string[]): URL[] {
  const texts = [addresses].flat();
  // Before it is split or quoted, either of which could leave a piece of its password that nothing would hide.
  if (texts.some((text) => /postgres(ql)?:\//i.test(text))) {
    throw invalid('url', `a database's URL is not a daemon's address: use ${FORMS}`);
  }
  const given = texts.flatMap((text) => text.split(','));
  const filled = given.filter((address) => address.trim() !== '');
  return (filled.length > 0 ? filled : ['']).map(socketUrl);
}
