/**
 * Sends each item in order, with up to `depth` unanswered. `send` must make its call before it first awaits.
 * After a failure or an abort nothing more is sent, and it throws once the calls in flight have ended.
 */
export async function pipeline<T>(
  items: Generator<T>,
  { depth, signal }: { depth: number; signal: AbortSignal },
  send: (item: T) => Promise<void>,
): Promise<void> {
  // The lanes share one generator, so a lane that leaves its loop ends it for all.
  const lanes = Array.from({ length: depth }, async () => {
    for (const item of items) {
      signal.throwIfAborted();
      await send(item);
    }
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}
