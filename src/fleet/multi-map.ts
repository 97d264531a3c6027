/** Up to this many values are kept in an array, which takes the least memory. */
const FEW = 16;

/** A set of values for each key, in the order added. */
export class MultiMap<K, V> {
  private readonly sets = new Map<K, V[] | Set<V>>();

  get size(): number {
    return this.sets.size;
  }

  get(key: K): readonly V[] {
    const values = this.sets.get(key) ?? [];
    return values instanceof Set ? [...values] : values;
  }

  add(key: K, value: V): void {
    const values = this.sets.get(key);
    if (values === undefined) this.sets.set(key, [value]);
    else if (values instanceof Set) values.add(value);
    else if (values.length === FEW) this.sets.set(key, new Set(values).add(value));
    else if (!values.includes(value)) this.sets.set(key, values.concat([value])); // A push would leave room for 16 more.
  }

  delete(key: K, value: V): void {
    let values = this.sets.get(key) ?? [];
    if (values instanceof Set) values.delete(value);
    else this.sets.set(key, (values = values.filter((each) => each !== value)));
    if ((values instanceof Set ? values.size : values.length) === 0) this.sets.delete(key);
  }
}
