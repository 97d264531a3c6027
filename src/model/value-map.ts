// A map whose keys are plain values, such as extra specs. Turning a key into JSON, and hashing that, would cost a request
// more than its ranking does. This walks the key through a trie, and makes nothing on the way.

const [LIST, MAP, END] = [Symbol(), Symbol(), Symbol()];

class Node<T> {
  value: T | undefined = undefined;
  /** Most nodes have one child, and need no map. */
  private token: unknown = undefined;
  private first: Node<T> | undefined = undefined;
  private others: Map<unknown, Node<T>> | undefined = undefined;

  child(token: unknown, mayAdd: boolean): Node<T> | undefined {
    const known = token === this.token ? this.first : this.others?.get(token);
    if (known || !mayAdd) return known;
    const added = new Node<T>();
    if (this.first) (this.others ??= new Map()).set(token, added);
    else [this.token, this.first] = [token, added];
    return added;
  }
}

/** Keys are equal if they have the same fields in the same order. It takes about 60 bytes for each field and value. */
export class ValueMap<T> {
  size = 0;
  private root = new Node<T>();

  get(key: unknown): T | undefined {
    return walk(this.root, key, false)?.value;
  }

  /** For a key that it does not have. Returns the value. */
  add(key: unknown, value: T): T {
    this.size++;
    return (walk(this.root, key, true)!.value = value);
  }

  clear(): void {
    [this.size, this.root] = [0, new Node()];
  }
}

function walk<T>(from: Node<T> | undefined, key: unknown, mayAdd: boolean): Node<T> | undefined {
  if (typeof key !== 'object' || key === null) return from?.child(key, mayAdd);
  let node;
  if (Array.isArray(key)) {
    node = from?.child(LIST, mayAdd);
    for (let at = 0; node && at < key.length; at++) node = walk(node, key[at], mayAdd);
  } else {
    node = from?.child(MAP, mayAdd);
    for (const field in key) node = walk(node?.child(field, mayAdd), key[field as keyof object], mayAdd);
  }
  return node?.child(END, mayAdd);
}
