// What the holder of one token may do and see.
import { OPS, type Op } from '../model/ops.js';
import { BilletError, quote, type ErrorBody } from '../model/errors.js';
import type { Outcome } from '../model/results.js';
import type { Role } from '../model/roles.js';
import type { Gate } from '../service/index.js';
import { BOUND_OPS, RESTRICTIONS, type Fields } from './rights.js';

const REVOKED: ErrorBody = {
  code: 'unauthorized',
  reason: 'bad_token',
  message: 'the token was revoked or changed',
};

export class Principal implements Gate {
  /** Its open connections, to be told when the token is no longer good. */
  readonly onRevoked = new Set<() => void>();
  #isRevoked = false;
  readonly #seesHosts: boolean;

  constructor(
    readonly identity: string,
    private readonly roles: readonly Role[],
    /** The host that it is bound to. */
    private readonly host?: string,
  ) {
    this.#seesHosts = this.#hasOneOf(['read']);
  }

  revoke(): void {
    this.#isRevoked = true;
    for (const tell of this.onRevoked) tell();
  }

  /** Throws unless it may call `op` with some arguments or, with no op, has `role`. */
  check(op: Op | undefined, role: Role = 'read'): void {
    const refusal = op ? this.#unlessItHas(op) : this.#unless([role], 'this path');
    if (refusal) throw new BilletError(refusal);
  }

  refusal(op: Op, args: unknown): ErrorBody | undefined {
    const fields = (args ?? {}) as Fields;
    const refusal = this.#unlessItHas(op);
    if (refusal) return refusal;
    if (this.host !== undefined) {
      if (BOUND_OPS[op]?.keepsTo(this.host, fields)) return undefined;
      const may = `may report for ${quote(this.host)} and read its claims, and nothing else`;
      return {
        code: 'unauthorized',
        reason: 'wrong_host',
        message: `the token ${quote(this.identity)} ${may}`,
      };
    }
    const restriction = RESTRICTIONS[op];
    const beyond = restriction?.beyond(fields);
    if (!beyond) return undefined;
    return this.#unless(
      OPS[op].roles.filter((role) => role !== restriction!.role),
      beyond,
    );
  }

  confine(op: Op, args: unknown): unknown {
    if (this.host === undefined) return args;
    const confined = { ...(args as Fields) };
    for (const [field, value] of Object.entries(BOUND_OPS[op]!.implied(this.host))) confined[field] ??= value;
    return confined;
  }

  screenResult(op: Op, result: unknown): unknown {
    if (this.#seesHosts || op !== 'schedule') return result;
    return (result as Outcome[]).map((each) => (each.error ? { error: this.screenError(each.error) } : each));
  }

  /** A refusal counts hosts and may name one, and a plug-in's own words may say anything of them. */
  screenError(error: ErrorBody): ErrorBody {
    const { code, reason } = error;
    if (this.#seesHosts || (code !== 'no_valid_host' && reason !== 'plugin_failed')) return error;
    const what = code === 'no_valid_host' ? `no valid host (${reason})` : 'a plug-in failed';
    return { code, reason, message: `${what}; a token with the role read is told more` };
  }

  has(role: Role): boolean {
    return this.#hasOneOf([role]);
  }

  #hasOneOf(roles: readonly Role[]): boolean {
    return this.roles.some((role) => role === 'admin' || roles.includes(role));
  }

  #unlessItHas(op: Op): ErrorBody | undefined {
    const bound = this.host === undefined ? undefined : BOUND_OPS[op];
    return this.#unless(bound ? [bound.role ?? 'host'] : OPS[op].roles, op);
  }

  #unless(roles: readonly Role[], what: string): ErrorBody | undefined {
    if (this.#isRevoked) return REVOKED;
    if (this.#hasOneOf(roles)) return undefined;
    const needs = `${what} needs the role ${[...roles, 'admin'].join(' or ')}`;
    const message = `${needs}, and the token ${quote(this.identity)} has ${this.roles.join(' and ')}`;
    return { code: 'unauthorized', reason: 'wrong_role', message };
  }
}
