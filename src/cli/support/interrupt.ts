import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const CLEAN_UP_MS = 10_000;

/** Runs work that must clean up after itself. Ctrl-C aborts its signal, and sets the shell's usual exit code. */
export async function interruptible(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const interrupt = (name: NodeJS.Signals) => {
    process.exitCode = 128 + constants.signals[name];
    controller.abort();
    setTimeout(() => process.exit(), CLEAN_UP_MS).unref();
  };
  // Not `once`, since npm passes on a Ctrl-C that the terminal has sent already.
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    await work(controller.signal);
  } catch (error) {
    if (error !== controller.signal.reason) throw error;
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
