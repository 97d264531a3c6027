import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { quote } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { badFile, type Source } from './source.js';
import { scalar, type Keys, type Parsed, type Tree } from './tree.js';

/** Enough for a large host repeated 100,000 times; aliases of aliases could otherwise fill any memory. */
const MOST_VALUES = 20_000_000;
const MERGE_KEY = '<<';
const TOO_DEEP = `values may nest at most ${LIMITS.nesting} deep`;

export function parseYaml(source: Source): Parsed[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;
  // The library does not end a line at a lone CR, so a first comment would swallow the file.
  const text = source.text.replace(/\r\n?/g, '\n');
  const documents = parseAllDocuments(text, {
    lineCounter,
    schema: 'core',
    stringKeys: true,
    resolveKnownTags: false,
    prettyErrors: false,
    uniqueKeys: false, // The library's check takes quadratic time.
  });
  const builder = new TreeBuilder((offset, message) => badFile(source, lineAt(offset), message));
  return documents.map(({ contents, errors, warnings, range }) => {
    const fault = errors[0] ?? warnings[0];
    if (fault) {
      const line = lineAt(fault.pos[0]);
      if (fault.code === 'RESOURCE_EXHAUSTION') throw badFile(source, line, TOO_DEEP);
      const isUnseen = text.split('\n', line).at(-1)!.includes('\u00a0');
      const cause = isUnseen ? 'the line has a no-break space; type a plain one' : fault.message;
      throw badFile(source, line, `not valid YAML: ${cause}`);
    }
    return {
      tree: builder.build(contents, 0),
      lineOf: (keys) => lineAt(offsetOf(contents, keys) ?? range[0]),
    };
  });
}

/** Where the value was written or, if an alias brought it, where that was. */
function offsetOf(node: ParsedNode | null | undefined, [key, ...rest]: Keys): number | undefined {
  if (isSeq(node) && typeof key === 'number') return offsetOf(node.items[key] as ParsedNode, rest);
  const pair = isMap(node) ? node.items.find((each) => (each.key as Scalar).value === key) : undefined;
  if (!pair) return node?.range[0];
  return (rest.length > 0 ? offsetOf(pair.value, rest) : undefined) ?? pair.key.range[0];
}

class TreeBuilder {
  private readonly anchors = new Map<string, { tree: Tree; values: number }>();
  private values = 0;

  constructor(private readonly fault: (offset: number, message: string) => Error) {}

  build(node: ParsedNode | null, depth: number): Tree {
    if (node === null) return null;
    const [offset] = node.range;
    if (depth > LIMITS.nesting) throw this.fault(offset, TOO_DEEP);
    if (isAlias(node)) return this.follow(node.source, offset);
    const before = this.values++;
    let tree: Tree;
    if (isMap(node)) tree = this.map(node, depth);
    else if (isSeq(node)) tree = node.items.map((item) => this.build(item as ParsedNode, depth + 1));
    else tree = scalar(node.value as string | number | boolean | null, node.source);
    if (node.anchor) this.anchors.set(node.anchor, { tree, values: this.values - before });
    return tree;
  }

  private follow(anchor: string, offset: number): Tree {
    const target = this.anchors.get(anchor);
    if (!target) throw this.fault(offset, `no complete anchor ${quote(anchor)} comes before this alias`);
    this.values += target.values;
    if (this.values > MOST_VALUES) throw this.fault(offset, `aliases make more than ${MOST_VALUES} values`);
    return target.tree;
  }

  private map(node: YAMLMap.Parsed, depth: number): Tree {
    const map = new Map<string, Tree>();
    const merged: Map<string, Tree>[] = [];
    for (const pair of node.items) {
      const { value: key, type, range } = pair.key as Scalar.Parsed & { value: string };
      // {shared_cpus: 0,20} is valid YAML for a CPU and a key "20" that, being nil, would vanish.
      if (pair.value === null) {
        const advice = 'write "key: value", and put quotes around a value that has a comma';
        throw this.fault(range[0], `${quote(key)} has no value; ${advice}`);
      }
      if (key === 'siblings' && isSeq(pair.value)) this.checkCores(pair.value);
      const tree = this.build(pair.value, depth + 1);
      if (key === MERGE_KEY && type === 'PLAIN') {
        const maps = Array.isArray(tree) ? tree : [tree];
        if (!maps.every((each) => each instanceof Map)) throw this.fault(range[0], 'only maps can be merged');
        merged.push(...maps);
      } else if (map.has(key)) throw this.fault(range[0], `the key ${quote(key)} is given twice`);
      else map.set(key, tree);
    }
    for (const other of merged) for (const [key, tree] of other) if (!map.has(key)) map.set(key, tree);
    return map;
  }

  /** [0,20, 1,21] is valid too, and would turn two cores into four without threads. */
  private checkCores({ flow, items, range }: YAMLSeq): void {
    const isLoneCpu = (item: unknown) => isScalar(item) && typeof item.value === 'number';
    if (flow && items.some((item, at) => isLoneCpu(item) && isLoneCpu(items[at + 1]))) {
      throw this.fault(range![0], 'put quotes around each core of siblings, as in ["0,20", "1,21"]');
    }
  }
}
