// `numactl --hardware`: each node's CPUs and memory.
import { quote } from '../../model/errors.js';
import { badFile } from '../source.js';
import type { Importer } from './findings.js';
import type { MachineNode } from './hardware.js';
import { linesOf, readCpu, rising } from './values.js';

const NODE_LINE = /^node\s+(\d{1,9})\s+(cpus|size)\s*:(.*)$/i;

export const importNumactl: Importer = (source) => {
  const nodes = new Map<number, MachineNode>();
  let available: { count: number; line: number } | undefined;
  let open: MachineNode | undefined;
  for (const { text: whole, line } of linesOf(source)) {
    const text = whole.trim();
    const cpusIn = (list: string) =>
      list.match(/[^\s,]+/g)?.map((cpu) => readCpu(source, line, 'a CPU', cpu));
    const count = /^available\s*:\s*(\d+)\s+nodes?/i.exec(text)?.[1];
    if (count !== undefined) available = { count: Number(count), line };
    const [, id, what, value = ''] = NODE_LINE.exec(text) ?? [];
    if (what?.toLowerCase() === 'cpus') {
      if (nodes.has(Number(id))) throw badFile(source, line, `node ${id} is listed twice`);
      nodes.set(Number(id), (open = { cpus: cpusIn(value) ?? [] }));
    } else if (what) {
      const size = /^(\d{1,12})\s*Mi?B$/i.exec(value.trim())?.[1];
      if (!size) throw badFile(source, line, `a size must be as in "65536 MB", not ${quote(value.trim())}`);
      if (!nodes.has(Number(id)))
        throw badFile(source, line, `"node ${id} cpus:" must come before this line`);
      nodes.get(Number(id))!.memoryMb = Number(size);
      open = undefined;
    } else if (open && /^\d[\d\s]*$/.test(text)) {
      throw badFile(source, line, 'a list of CPUs was wrapped, perhaps inside a number; put it on one line');
    }
  }
  if (nodes.size === 0) return undefined;
  const sized = [...nodes.values()].filter(({ memoryMb }) => memoryMb !== undefined).length;
  if (available && available.count !== sized) {
    throw badFile(source, available.line, `there are ${available.count} nodes, but the file lists ${sized}`);
  }
  return {
    format: 'numactl',
    machine: { cpus: rising([...nodes.values()].flatMap(({ cpus }) => cpus)), nodes },
  };
};
