#!/usr/bin/env node
import { createProgram } from './program.js';
import { printable } from './support/terminal.js';

const program = createProgram();
try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${await describe(error as Error)}`);
}

/** The message of a failure, or the stack of what can only be a bug. */
async function describe(error: Error): Promise<string> {
  if ([TypeError, RangeError, ReferenceError].some((bug) => error instanceof bug)) return String(error.stack);
  const { BilletError } = await import('../model/errors.js');
  const path = error instanceof BilletError ? error.body.path : undefined;
  return printable(path && !error.message.includes(path) ? `${path}: ${error.message}` : error.message);
}
