import { BilletError } from '../../src/engine/index.js';

/** `{ result }`, or `{ error }` if the call as a whole is refused. */
export function attempt(engine, op, args) {
  try {
    return { result: engine.call(op, args) };
  } catch (error) {
    if (error instanceof BilletError) return { error: error.body };
    throw error;
  }
}

export function hostsIn(engine) {
  return engine.call('list', { kind: 'hosts', limit: 10_000 }).items;
}

export function allocationsIn(engine) {
  return engine.call('allocations', { limit: 10_000 }).allocations;
}
