// What virsh prints as XML. A loop over guests or devices leaves many documents in one file.
import type { Source } from '../source.js';
import { importCapabilities } from './capabilities.js';
import { importDomain } from './domain.js';
import type { Reading, Recognised } from './findings.js';
import { importNodeDevice } from './pci.js';
import type { Warn, Warnings } from './warnings.js';
import { Element } from './xml.js';

const READERS: Record<string, (root: Element, warn: Warn) => Recognised> = {
  capabilities: importCapabilities,
  domain: importDomain,
  device: importNodeDevice,
};
const ROOT = new RegExp(`^<(${Object.keys(READERS).join('|')})[\\s>]`, 'm');
/** Up to the end of a root, or else all the rest, so that the parser says what is wrong with that. */
const DOCUMENT = /[^]*?<(\w+)[\s>](?:[^]*?<\/\1>|[^]*)|[^]+/g;

export const isXml = ({ text }: Source) => /^\s*</.test(text) || ROOT.test(text);

export function importVirsh(source: Source, warnings: Warnings): Reading[] {
  const warn = (message: string) => warnings.add(source.name, message);
  let line = 1;
  const withoutComments = source.text.replace(/<!--[^]*?-->/g, (comment) => comment.replace(/./g, ''));
  return (withoutComments.match(DOCUMENT) ?? []).flatMap((text) => {
    const firstLine = line + text.slice(0, text.search(/\S|$/)).split('\n').length - 1;
    line += text.split('\n').length - 1;
    if (text.trim() === '') return [];
    const document = Element.parse({ ...source, text: text.trim() }, firstLine);
    return Object.entries(READERS).flatMap(([tag, read]) =>
      document.all(tag).map((root) => ({ file: source.name, ...read(root, warn) })),
    );
  });
}
