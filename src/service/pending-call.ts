// A call, from its envelope to its reply.
import { Type } from '@sinclair/typebox';
import type { Task } from '../engine/core.js';
import { OP_NAMES, OPS, type CallId, type Op } from '../model/ops.js';
import { BilletError, invalid, quote, type ErrorBody } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { Count } from '../model/primitives.js';
import { didYouMean } from '../model/suggest.js';
import { validator } from '../model/validate.js';
import type { Work } from '../scheduler/work.js';
import type { CallName, Gate } from './peer.js';

export class PendingCall {
  id: CallId | null = null;
  op: CallName = 'unknown';
  /** A request to Placement's API has this in place of an op. */
  task: Task | undefined;
  args: unknown;
  /** The name of its token. */
  by: string | undefined;
  budgetMs = Infinity;
  /** Whether it only reads, and an answer that is out of date will do. */
  stale = false;
  /** Whether it counts against the budgets of queued calls, or as a refusal. */
  admitted = false;

  /** Set from its start until it is finished. */
  work: Work<unknown> | undefined;
  started = false;
  filterMs = 0;
  weighMs = 0;
  claimMs = 0;

  /** Until it is finished. */
  result: unknown;
  /** The result as its caller may see it, which the transport may have encoded. */
  answer: unknown;
  error: ErrorBody | undefined;
  /** Set by the engine, if the call runs there. */
  revisionSeen: number | undefined;
  /** The revision that its outcome reflects, which must be durable before it is told. */
  revision = 0;
  /** The write that must be done before it is told, to show that this daemon still led. */
  fence = 0;
  /** Its answer waits for nothing more, whatever becomes of the journal. */
  isDue = false;
  afterReply: (() => void) | undefined;

  next: PendingCall | undefined;

  constructor(
    readonly bytes: number,
    readonly receivedAt: number,
  ) {}

  /** Settles the call without running it, and lets go of its arguments. */
  refuse(error: ErrorBody): void {
    this.error = error;
    this.args = undefined;
  }

  /** Refuses it, or narrows it to what its caller may do. */
  passThrough(gate: Gate): void {
    if (this.op === 'unknown' || this.op === 'placement') return;
    const forbidden = gate.refusal(this.op, this.args);
    if (forbidden) this.refuse(forbidden);
    else this.args = gate.confine(this.op, this.args);
  }

  /** Takes in a whole frame: `{id, op, budget_ms?, stale?, ...arguments}`. */
  readFrame(frame: unknown): this {
    if (!isMap(frame)) return this.fault(invalid('', 'a call must be a map with an id and an op'));
    const { id, op, budget_ms, stale, ...args } = frame;
    const problem = idProblem(id);
    if (problem) return this.fault(problem);
    this.id = id as CallId;
    return this.read(op, budget_ms, stale, args);
  }

  /** Takes in a call whose op came apart from its body. */
  readBody(op: string, body: unknown): this {
    const map = body ?? {};
    if (!isMap(map)) return this.fault(invalid('', 'the arguments must be a map'));
    const { budget_ms, stale, ...args } = map;
    return this.read(op, budget_ms, stale, args);
  }

  readTask(task: Task, by: string | undefined): this {
    this.op = 'placement';
    this.task = task;
    this.by = by;
    return this;
  }

  fault(error: BilletError): this {
    this.refuse(error.body);
    return this;
  }

  private read(op: unknown, budget_ms: unknown, stale: unknown, args: object): this {
    if (typeof op !== 'string' || !Object.hasOwn(OPS, op)) return this.fault(opProblem(op));
    this.op = op as Op;
    this.args = args;
    try {
      if (!isNil(budget_ms)) this.budgetMs = validBudget({ budget_ms }).budget_ms;
      if (!isNil(stale)) this.stale = validStale({ stale }).stale && OPS[op as Op].readOnly === true;
      return this;
    } catch (error) {
      if (error instanceof BilletError) return this.fault(error);
      throw error;
    }
  }
}

const validBudget = validator(Type.Object({ budget_ms: Count }));
const validStale = validator(Type.Object({ stale: Type.Boolean() }));

const isNil = (value: unknown) => value === undefined || value === null;

function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

function idProblem(id: unknown): BilletError | undefined {
  if (Number.isInteger(id) || typeof id === 'bigint') return undefined;
  if (typeof id === 'string' && id !== '' && Buffer.byteLength(id) <= LIMITS.id_bytes) return undefined;
  if (isNil(id)) return invalid('id', 'id is required', 'missing_field');
  return invalid('id', `id must be a whole number, or text of 1 to ${LIMITS.id_bytes} bytes`);
}

function opProblem(op: unknown): BilletError {
  if (isNil(op)) return invalid('op', 'op is required', 'missing_field');
  if (typeof op !== 'string') return invalid('op', 'op must be text');
  return invalid('op', `unknown op ${quote(op)}${didYouMean(op, OP_NAMES)}`, 'unknown_op');
}
