// Fills in the generated parts of the reference. Each lies between `<!-- generated: KIND NAME -->` and `<!-- end -->`.
import { format, resolveConfig } from 'prettier';
import { commandReference, sharedFlags } from './commands.js';
import { objectReference, opReference } from './fields.js';

export const PAGES = {
  commands: 'docs/reference/cli.md',
  ops: 'docs/reference/ops.md',
  objects: 'docs/reference/objects.md',
};

const PART = /<!-- generated: (.+?) -->(.*?)<!-- end -->/gs;
const KINDS = {
  'shared-flags': sharedFlags,
  command: (_before, name) => commandReference(name),
  op: opReference,
  object: objectReference,
};

export async function regenerate(path: string, markdown: string): Promise<string> {
  const filled = markdown.replace(PART, (_, label, before) => {
    const [kind, ...names] = label.split(' ');
    return `<!-- generated: ${label} -->\n\n${KINDS[kind](before, ...names)}\n\n<!-- end -->`;
  });
  return format(filled, { ...(await resolveConfig(path)), filepath: path });
}
