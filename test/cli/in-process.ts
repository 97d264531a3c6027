// Runs a command in this process, which saves the start of another. Commands share the console and the exit
// code, so they take turns. One that reads standard input, or starts a scratch daemon, needs a process.
import { mock } from 'node:test';
import { CommanderError } from 'commander';
import { createProgram } from '../../src/cli/program.js';

export const commandsUnder = (command) => [command, ...command.commands.flatMap(commandsUnder)];

let turn = Promise.resolve();

/** Gives `{ code, stdout, stderr }`. */
export function runInProcess(...args: string[]) {
  const result = turn.then(() => run(args));
  turn = result.then(
    () => {},
    () => {},
  );
  return result;
}

async function run(args) {
  const output = { stdout: '', stderr: '' };
  const writeOut = (text) => void (output.stdout += text);
  const writeErr = (text) => void (output.stderr += text);
  const mocks = [
    mock.method(console, 'log', (line) => writeOut(`${line}\n`)),
    mock.method(console, 'error', (line) => writeErr(`${line}\n`)),
  ];
  const program = createProgram();
  for (const command of commandsUnder(program))
    command.exitOverride().configureOutput({ writeOut, writeErr });
  try {
    await program.parseAsync(args, { from: 'user' });
    return { code: process.exitCode ?? 0, ...output };
  } catch (error) {
    if (error instanceof CommanderError) return { code: error.exitCode, ...output };
    throw error;
  } finally {
    process.exitCode = undefined;
    for (const each of mocks) each.mock.restore();
  }
}

/** Ctrl-C, for the command that is running. That also sets a timer to end the process, which here has tests to run. */
export function interrupt() {
  const timers = mock.method(globalThis, 'setTimeout');
  process.emit('SIGINT', 'SIGINT');
  timers.mock.restore();
  for (const { result } of timers.mock.calls) if (!result.hasRef()) clearTimeout(result);
}
