#!/usr/bin/env node
// The `billet` command. A command's file imports what is heavy only when it runs, so start-up stays short.
import { Command } from 'commander';
import { VERSION } from '../server/version.js';
import { registerServe } from './serve.js';

const program = new Command('billet')
  .description('Places VMs and pods on hosts, exactly as OpenStack Nova would.')
  .version(VERSION);

registerServe(program);

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${await describe(error as Error)}`);
}

/** One line for a failure that the user can mend, and the stack for a bug. */
async function describe(error: Error): Promise<string> {
  const { BilletError } = await import('../model/errors.js');
  if (!(error instanceof BilletError)) return 'syscall' in error ? error.message : String(error.stack);
  const { message, path } = error.body;
  return path && !message.includes(path) ? `${path}: ${message}` : message;
}
