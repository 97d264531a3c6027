import { XMLParser } from 'fast-xml-parser';
import { quote } from '../../model/errors.js';
import { badFile, type Source } from '../source.js';
import { readCount, readCpus } from './values.js';

type Node = Record<string, unknown>;

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  removeNSPrefix: true,
  parseTagValue: false,
  alwaysCreateTextNode: true,
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
});

/** libvirt's units: `k`, `KiB` and the like count in 1,024s, and `KB` in thousands. */
const UNIT = /^(?:b|bytes?|([kmgt])(ib|b)?)$/;

/** An element of libvirt's XML, whose faults name the file and the tag. */
export class Element {
  private constructor(
    private readonly source: Source,
    private readonly tag: string,
    private readonly node: Node,
  ) {}

  /** The document, whose one child is the root. It starts on `firstLine` of its file. */
  static parse(source: Source, firstLine: number): Element {
    try {
      return new Element(source, '', parser.parse(source.text, true) as Node);
    } catch (error) {
      const { message } = error as Error;
      const [, cause = message, line] = /^(.*):(\d+):\w+$/s.exec(message) ?? [];
      throw badFile(
        source,
        firstLine - 1 + Number(line) || undefined,
        `not valid XML: ${cause.replace(/\s+/g, ' ')}`,
      );
    }
  }

  /** The elements at a path such as `cpu/numa/cell`. */
  all(path: string): Element[] {
    return path
      .split('/')
      .reduce<Element[]>((parents, tag) => parents.flatMap((parent) => parent.children(tag)), [this]);
  }

  first(path: string): Element | undefined {
    return this.all(path)[0];
  }

  /** An attribute's value or, without a name, the element's own text. */
  text(attribute?: string): string | undefined {
    const value = this.node[attribute === undefined ? '#text' : `@${attribute}`];
    return (typeof value === 'string' && value.trim()) || undefined;
  }

  count(attribute?: string): number {
    return readCount(this.source, undefined, this.describe(attribute), this.text(attribute));
  }

  cpuset(attribute?: string): number[] {
    return readCpus(this.source, undefined, this.describe(attribute), this.text(attribute) ?? '');
  }

  /** A size in the element's `unit`, as KiB. */
  kib(attribute?: string): number {
    const unit = this.text('unit') ?? 'KiB';
    const [isKnown, prefix, suffix] = UNIT.exec(unit.toLowerCase()) ?? [];
    if (!isKnown) throw this.fault(`has the unknown unit ${quote(unit)}`);
    const power = prefix ? 'kmgt'.indexOf(prefix) + 1 : 0;
    return Math.ceil((this.count(attribute) * (suffix === 'b' ? 1000 : 1024) ** power) / 1024);
  }

  required(path: string): Element {
    const found = this.first(path);
    if (!found) throw this.fault(`has no <${path.replaceAll('/', '><')}>`);
    return found;
  }

  fault(problem: string): Error {
    return badFile(this.source, undefined, `<${this.tag}> ${problem}`);
  }

  private children(tag: string): Element[] {
    const found = this.node[tag];
    return Array.isArray(found) ? found.map((node: Node) => new Element(this.source, tag, node)) : [];
  }

  private describe(attribute?: string): string {
    return attribute === undefined ? `<${this.tag}>` : `${attribute} of <${this.tag}>`;
  }
}
