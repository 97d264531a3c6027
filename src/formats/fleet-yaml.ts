import { Document, isPair, isScalar, Scalar, visit } from 'yaml';
import type { Fleet } from '../model/fleet.js';

/** Characters that cannot be seen, and the key that would otherwise merge a map. */
const NEEDS_QUOTES = /[\p{C}\p{Zl}\p{Zp}\u00a0]|^<<$/u;

/** A fleet as YAML that `parseFleet` reads back unchanged, with short lists and amounts on one line. */
export function fleetToYaml(fleet: Fleet): string {
  const document = new Document(fleet, { aliasDuplicateObjects: false });
  const isNumber = (node: unknown) => isScalar(node) && typeof node.value === 'number';
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && NEEDS_QUOTES.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
    Seq(_, node) {
      node.flow = node.items.every(isScalar);
    },
    Map(_, node) {
      node.flow = node.items.every((pair) => isPair(pair) && isNumber(pair.value));
    },
  });
  // The library gives each item of a list its own line if the list is too wide, unless the width is open.
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false });
}
