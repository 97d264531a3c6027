// The tokens that a running daemon takes.
import { timingSafeEqual } from 'node:crypto';
import type { Logger } from 'pino';
import { digestOf, readTokens, type TokenEntry } from '../formats/tokens-file.js';
import { MultiMap } from '../fleet/multi-map.js';
import { Principal } from './principal.js';

interface Known {
  readonly digest: Buffer;
  readonly caller: Principal;
}

/** It spares a comparison with every token. Its timing could betray two bytes of a hash, and none of a token. */
const bucketOf = (digest: Buffer) => digest.readUInt16BE();

export class Tokens {
  /** By all that their entries say, so that a changed entry is a new one. */
  #known = new Map<string, Known>();
  #buckets = new MultiMap<number, Known>();
  #reloading = Promise.resolve();

  static async open(path: string, log: Logger): Promise<Tokens> {
    const tokens = new Tokens(path, log);
    tokens.#replace(await readTokens(path));
    return tokens;
  }

  private constructor(
    private readonly path: string,
    private readonly log: Logger,
  ) {}

  find(token: string): Principal | undefined {
    const digest = digestOf(token);
    for (const known of this.#buckets.get(bucketOf(digest))) {
      if (timingSafeEqual(known.digest, digest)) return known.caller;
    }
    return undefined;
  }

  /** Never rejects. Reloads take turns, so that an earlier reading of the file cannot win. */
  reload(): Promise<void> {
    return (this.#reloading = this.#reloading.then(async () => {
      try {
        const revoked = this.#replace(await readTokens(this.path));
        this.log.info({ tokens: this.#known.size, revoked }, 'reloaded the tokens');
      } catch (error) {
        this.log.error(
          { cause: (error as Error).message },
          'the tokens were not reloaded; the old ones stay',
        );
      }
    }));
  }

  /** Returns the names of the tokens that have gone or changed. */
  #replace(entries: readonly TokenEntry[]): string[] {
    const old = this.#known;
    this.#known = new Map();
    this.#buckets = new MultiMap();
    for (const { name, roles, host, sha256 } of entries) {
      const key = JSON.stringify([name, roles, host, sha256]);
      const known = old.get(key) ?? {
        digest: Buffer.from(sha256, 'hex'),
        caller: new Principal(name, roles, host),
      };
      old.delete(key);
      this.#known.set(key, known);
      this.#buckets.add(bucketOf(known.digest), known);
    }
    for (const { caller } of old.values()) caller.revoke();
    return Array.from(old.values(), ({ caller }) => caller.identity);
  }
}
