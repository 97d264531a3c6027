import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM'];

/** Runs `cleanUp` once after `work`, whether that ends, fails or is interrupted. */
export async function withCleanup(work, cleanUp) {
  let cleaning;
  const finish = () => (cleaning ??= Promise.resolve(cleanUp()));
  const interrupt = (signal) => finish().then(() => process.exit(128 + constants.signals[signal]));
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await work();
  } finally {
    await finish();
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
