/** A set of values for each key. Made for sets of a few, which arrays hold in the least memory. */
export class MultiMap<K, V> {
  private readonly sets = new Map<K, V[]>();

  get size(): number {
    return this.sets.size;
  }

  get(key: K): readonly V[] {
    return this.sets.get(key) ?? [];
  }

  add(key: K, value: V): void {
    const values = this.sets.get(key);
    if (values === undefined) this.sets.set(key, [value]);
    else if (!values.includes(value)) values.push(value);
  }

  delete(key: K, value: V): void {
    const left = this.get(key).filter((each) => each !== value);
    if (left.length > 0) this.sets.set(key, left);
    else this.sets.delete(key);
  }
}
