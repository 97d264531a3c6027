// A browser lets any page POST or open a WebSocket to any address, loopback included, but names the page.
import type { IncomingHttpHeaders } from 'node:http';

/** Schemes are not compared, since a proxy may have ended TLS. */
export function hasForeignOrigin({ origin, host = '' }: IncomingHttpHeaders): boolean {
  if (origin === undefined) return false;
  if (!URL.canParse(origin)) return true; // Such as "null", from a file or a sandboxed page.
  const page = new URL(origin);
  const target = `${page.protocol}//${host}`;
  return !URL.canParse(target) || new URL(target).host !== page.host;
}
