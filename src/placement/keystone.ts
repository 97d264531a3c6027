// Checks tokens with Keystone. A token may validate itself, so the daemon needs no account of its own.
import { createHash } from 'node:crypto';
import { Type } from '@sinclair/typebox';
import { BilletError, invalid, quote } from '../model/errors.js';
import { validator } from '../model/validate.js';
import type { Authenticator, Caller } from './callers.js';

export const KEYSTONE_LIMITS = {
  /** How long a revoked token may still be taken. */
  cacheMs: 300_000,
  cachedTokens: 10_000,
  checksAtOnce: 256,
  timeoutMs: 10_000,
};

const validAnswer = validator(
  Type.Object({
    token: Type.Object({
      expires_at: Type.String(),
      user: Type.Object({ id: Type.String(), name: Type.Optional(Type.String()) }),
      roles: Type.Optional(Type.Array(Type.Object({ name: Type.String() }))),
      project: Type.Optional(Type.Object({ id: Type.String() })),
      system: Type.Optional(Type.Object({ all: Type.Optional(Type.Boolean()) })),
    }),
  }),
);

export class Keystone implements Authenticator {
  readonly challenge: string;
  private readonly tokensUrl: string;
  /** By each token's hash, oldest first. Bad tokens are not kept, so they cannot push out good ones. */
  private readonly known = new Map<string, { caller: Caller; until: number }>();
  private readonly checks = new Map<string, Promise<Caller | undefined>>();

  constructor(
    url: string,
    private readonly onFailure: (cause: string) => void,
    private readonly limits = KEYSTONE_LIMITS,
  ) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol))
      throw invalid('', `Keystone's address must be an http or https URL, not ${quote(url)}`);
    const base = parsed.origin + parsed.pathname.replace(/(\/v3)?\/*$/, '');
    this.tokensUrl = `${base}/v3/auth/tokens?nocatalog`;
    this.challenge = `Keystone uri="${base}"`;
  }

  callerOf(token: string): Caller | undefined | Promise<Caller | undefined> {
    const key = createHash('sha256').update(token).digest('base64');
    const known = this.known.get(key);
    if (known && Date.now() < known.until) return known.caller;
    this.known.delete(key);
    if (!/^[!-~]+$/.test(token)) return undefined;
    if (!this.checks.has(key)) {
      if (this.checks.size >= this.limits.checksAtOnce)
        throw unavailable('too many tokens are being checked');
      this.checks.set(
        key,
        this.check(key, token).finally(() => this.checks.delete(key)),
      );
    }
    return this.checks.get(key);
  }

  private async check(key: string, token: string): Promise<Caller | undefined> {
    const found = await this.ask(token).catch((error: Error) => {
      this.onFailure((error.cause as Error | undefined)?.message ?? error.message);
      throw unavailable("Keystone could not check the token; the daemon's log has the cause");
    });
    if (found === undefined) return undefined;
    const { user, roles = [], project, system, expires_at } = found;
    const caller = {
      name: user.name ?? user.id,
      roles: roles.map(({ name }) => name),
      isOfSystem: system?.all === true,
      project: project?.id,
    };
    if (this.known.size >= this.limits.cachedTokens) this.known.delete(this.known.keys().next().value!);
    this.known.set(key, {
      caller,
      until: Math.min(Date.now() + this.limits.cacheMs, Date.parse(expires_at)),
    });
    return caller;
  }

  private async ask(token: string) {
    const response = await fetch(this.tokensUrl, {
      headers: { 'x-auth-token': token, 'x-subject-token': token, accept: 'application/json' },
      redirect: 'error',
      signal: AbortSignal.timeout(this.limits.timeoutMs),
    });
    const text = await response.text();
    if (response.status === 401 || response.status === 404) return undefined;
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    return validAnswer(JSON.parse(text)).token;
  }
}

function unavailable(message: string): BilletError {
  return new BilletError({ code: 'unavailable', reason: 'keystone', message });
}
