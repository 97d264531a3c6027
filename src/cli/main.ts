#!/usr/bin/env node
// The `billet` command. A command's file imports what is heavy only when it runs, so start-up stays short.
import { Command } from 'commander';
import { VERSION } from '../server/version.js';
import { registerApply } from './apply.js';
import { registerBackup } from './backup.js';
import { registerCheck } from './check.js';
import { registerImport } from './import.js';
import { registerToken } from './token.js';
import { registerDemo } from './demo.js';
import { registerExplain } from './explain.js';
import { registerRelease } from './release.js';
import { registerReplay } from './replay.js';
import { registerSchedule } from './schedule.js';
import { registerServe } from './serve.js';
import { printable } from './terminal.js';
import { registerXml } from './xml.js';

const program = new Command('billet')
  .description('Places VMs and pods on hosts, exactly as OpenStack Nova would.')
  .version(VERSION);

registerServe(program);
registerApply(program);
registerSchedule(program);
registerExplain(program);
registerRelease(program);
registerXml(program);
registerReplay(program);
registerDemo(program);
registerImport(program);
registerCheck(program);
registerToken(program);
registerBackup(program);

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
