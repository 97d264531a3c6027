// Who is let in, by the head of a request. A browser lets any page POST or open a WebSocket to any address,
// loopback included, but names the page in Origin. A page that rebinds its own name to the daemon's address
// has an Origin that agrees with Host, but that Host is a name which the daemon does not know, and the page
// has no token.
import type { IncomingHttpHeaders } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { BilletError, invalid, quote } from '../model/errors.js';
import type { Principal } from './principal.js';
import type { Tokens } from './tokens.js';

export interface AccessOptions {
  /** With none, every caller may do everything. */
  tokens?: Pick<Tokens, 'find'>;
  /** Lets a daemon with no tokens listen beyond loopback. */
  allowAnonymous?: boolean;
  /** Host names that are the daemon's own, beside `localhost` and the one that it listens on. */
  allowedHosts?: readonly string[];
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export const isLoopback = (address: string) => LOOPBACK.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');

export class Access {
  readonly #tokens: AccessOptions['tokens'];
  readonly #isOnLoopback: boolean;
  readonly #names: ReadonlySet<string>;

  /** Throws if a daemon that listens at `address`, as `host` resolves, would be open to all by oversight. */
  constructor(
    { host, address }: { host: string; address: string },
    { tokens, allowAnonymous, allowedHosts = [] }: AccessOptions,
  ) {
    this.#tokens = tokens;
    this.#isOnLoopback = isLoopback(address);
    this.#names = new Set(['localhost', host, ...allowedHosts].map(plainName));
    if (this.#isOnLoopback || tokens || allowAnonymous) return;
    const remedy = 'give --tokens FILE (see `billet token create`), or --allow-anonymous';
    throw invalid('', `on ${host}, anyone on the network could change the fleet: ${remedy}`, 'needs_tokens');
  }

  warnings(hasTls: boolean): string[] {
    if (this.#isOnLoopback) return [];
    if (!this.#tokens) return ['there are no tokens, so anyone who reaches the port may do anything'];
    return hasTls ? [] : ['there is no TLS, so tokens cross the network in the clear'];
  }

  /** Who calls, unless the daemon has no tokens. Throws if the caller may not come in. */
  callerOf(headers: IncomingHttpHeaders): Principal | undefined {
    checkOrigin(headers);
    if (!this.#tokens) return void this.checkHost(headers);
    const token = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
    if (token === undefined) {
      throw unauthorized('missing_token', 'this daemon needs a token, as "Authorization: Bearer TOKEN"');
    }
    const caller = this.#tokens.find(token);
    if (!caller) throw unauthorized('bad_token', 'the token is not one that this daemon knows');
    return caller;
  }

  /**
   * For a route that takes no token. Probes and the API server come by names that the daemon cannot know.
   * They send no Origin, which a page's POST always has, and a page learns nothing from a public GET.
   */
  checkPublic(method: string, headers: IncomingHttpHeaders): void {
    checkOrigin(headers);
    if (this.#isLocalOnly || (method !== 'GET' && headers.origin !== undefined)) this.checkHost(headers);
  }

  get #isLocalOnly(): boolean {
    return this.#isOnLoopback && !this.#tokens;
  }

  /** Throws if a page may have rebound its own name to this daemon. */
  checkHost({ host }: IncomingHttpHeaders): void {
    if (!host) return; // No browser leaves it out.
    const name = plainName(host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1'));
    if (this.#names.has(name) || name.endsWith('.localhost')) return;
    // An address cannot be rebound.
    if (isIP(name) && (!this.#isLocalOnly || isLoopback(name))) return;
    const message = `${quote(name)} is not a name of this daemon; if it should be, serve with --allow-host`;
    throw unauthorized('foreign_host', message);
  }
}

const plainName = (name: string) => name.toLowerCase().replace(/\.$/, '');

function checkOrigin({ origin, host = '' }: IncomingHttpHeaders): void {
  if (origin === undefined || isSameOrigin(origin, host)) return;
  const message = `a page from ${quote(origin)} may not call ${quote(host)}: Origin and Host must agree`;
  throw unauthorized('foreign_origin', message);
}

/** Schemes are not compared, since a proxy may have ended TLS. */
function isSameOrigin(origin: string, host: string): boolean {
  if (!URL.canParse(origin)) return false; // Such as "null", from a file or a sandboxed page.
  const page = new URL(origin);
  const target = `${page.protocol}//${host}`;
  return URL.canParse(target) && new URL(target).host === page.host;
}

function unauthorized(reason: string, message: string): BilletError {
  return new BilletError({ code: 'unauthorized', reason, message });
}
