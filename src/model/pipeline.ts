/**
 * Works through `items` in order, with up to `depth` unfinished. Calls are in order too, if `work` makes its call before
 * it first awaits. After a failure or an abort it starts no more, and throws once the rest have ended.
 */
export async function pipeline<T>(
  items: Iterable<T>,
  { depth, signal }: { depth: number; signal?: AbortSignal },
  work: (item: T) => Promise<void>,
): Promise<void> {
  // The lanes share one generator, so a lane that leaves its loop ends it for all.
  const shared = (function* () {
    yield* items;
  })();
  const lanes = Array.from({ length: depth }, async () => {
    for (const item of shared) {
      signal?.throwIfAborted();
      await work(item);
    }
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}
