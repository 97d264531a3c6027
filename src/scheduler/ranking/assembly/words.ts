// Filters that only test bits, such as those of traits, ask four hosts at a time. This keeps nothing between calls, so
// any thread can run it over the same memory.

/** `values` has a word for each host. In a bitmap of `words` words, clears each host whose `mask` bits are not `wanted`. */
export function keepMatching(bitmap: usize, words: i32, values: usize, mask: i32, wanted: i32): void {
  const masks = i32x4.splat(mask);
  const wanteds = i32x4.splat(wanted);
  for (const end = bitmap + <usize>(words << 2); bitmap < end; bitmap += 4) {
    let lanes = 0;
    for (let lane = 0; lane < 32; lane += 4, values += 16) {
      lanes |= i32x4.bitmask(i32x4.eq(v128.and(v128.load(values), masks), wanteds)) << lane;
    }
    store<i32>(bitmap, load<i32>(bitmap) & lanes);
  }
}
