// Tells a file's format from its content.
import { stripVTControlCharacters } from 'node:util';
import { own } from '../../model/values.js';
import { parseJson } from '../json-tree.js';
import { badFile, type Source } from '../source.js';
import { plainValue } from '../tree.js';
import { importComputeConf } from './compute-conf.js';
import type { Importer, Reading } from './findings.js';
import { importHostsCsv } from './hosts-csv.js';
import { importLscpuExtended, importLscpuParsable, importLscpuTableJson } from './lscpu-table.js';
import { importLscpu, importLscpuJson } from './lscpu.js';
import { importNumactl } from './numactl.js';
import { importClientCsv, importClientTables, importClientYaml, importOpenStack } from './openstack/index.js';
import { importLspci } from './pci.js';
import { importRvTools } from './rvtools.js';
import { isObject, linesOf } from './values.js';
import { importVirsh, isXml } from './virsh.js';
import type { Warnings } from './warnings.js';

/** `$ `, `user@host:~$ ` or `[root@host ~]# `, perhaps after a Python environment's name. */
const PROMPT =
  /^(\(\S{1,80}\) )?(\$|(\[[\w.-]{1,80}@[^\]]{1,200}\]|[\w.-]{1,80}@[\w.-]{1,80}:\S{0,200}) ?[$#%>])(\s|$)/;
/** Anywhere but on the first line, this would be a comment. */
const BARE_PROMPT = /^[#%>] (sudo )?(LC_ALL=C )?(lscpu|lspci|numactl|virsh|openstack|cat|curl)\b/;

const CODE_FENCE = /^```\w*$/;
/** On any line, so that a warning printed above the JSON gets the parser's own message. */
const JSON_START = /^((\{\s*\}|\[\s*\])(?![,;\t])|(\[\s*)?\{\s*")/m;

const importJson: Importer = (source, warnings) => {
  const { tree, lineOf } = parseJson(source)[0] ?? { tree: null, lineOf: () => 1 };
  const json = plainValue(tree);
  if (Array.isArray(json) && json.length === 0) {
    warnings.add(source.name, 'the list is empty');
    return { format: 'an empty list' };
  }
  const [summary, cpus] = ['lscpu', 'cpus'].map((key) => (isObject(json) ? own(json, key) : undefined));
  if (summary) return importLscpuJson(source, summary);
  if (Array.isArray(cpus)) return importLscpuTableJson(source, cpus, warnings);
  return importOpenStack(source, json, lineOf, warnings);
};

/** These pick out their own lines, so one file may hold several of them. */
const TOOLS = [importLscpu, importLscpuExtended, importLscpuParsable, importNumactl, importLspci];

function readOutput(source: Source, warnings: Warnings): Reading[] {
  const readWith = (...importers: (Importer | typeof importClientTables)[]) =>
    importers
      .flatMap((importer) => importer(source, warnings) ?? [])
      .map((found) => ({ file: source.name, ...found }));
  if (JSON_START.test(source.text.trimStart())) return readWith(importJson);
  if (isXml(source)) return importVirsh(source, warnings);
  const listings = [importClientTables, importClientCsv, importRvTools, importHostsCsv, importClientYaml];
  for (const importers of [TOOLS, importComputeConf, ...listings]) {
    const readings = readWith(...[importers].flat());
    if (readings.length > 0) return readings;
  }
  return [];
}

/** The output of each command in a paste from a terminal. Blank lines above it keep its line numbers true. */
function outputsOf(source: Source): (Source & { line: number })[] {
  const outputs = [{ line: 1, lines: [] as string[] }];
  for (const { text, line } of linesOf({ ...source, text: stripVTControlCharacters(source.text) })) {
    const isPrompt = PROMPT.test(text) || (line === 1 && BARE_PROMPT.test(text));
    if (isPrompt || CODE_FENCE.test(text)) outputs.push({ line: line + 1, lines: [] });
    else outputs.at(-1)!.lines.push(text);
  }
  return outputs
    .filter(({ lines }) => lines.some((text) => text.trim() !== ''))
    .map(({ line, lines }) => ({ name: source.name, line, text: '\n'.repeat(line - 1) + lines.join('\n') }));
}

/** What a file says; nothing if it is in no format that billet imports. */
export function recognise(source: Source, warnings: Warnings): Reading[] {
  // That is how the client prints a table with no rows. A command that fails prints nothing at all.
  if (/^\r?\n$/.test(source.text)) return readOutput({ ...source, text: '[]' }, warnings);
  const outputs = outputsOf(source).map((output) => ({ output, readings: readOutput(output, warnings) }));
  const found = outputs.flatMap(({ readings }) => readings);
  for (const { output, readings } of found.length > 0 ? outputs : []) {
    if (readings.length === 0) warnings.add(`${source.name}:${output.line}`, 'this output is not read');
  }
  return found;
}

const HINTS: [looksLike: RegExp, hint: string][] = [
  [/^\s*$/, 'it is empty'],
  [
    /^\+-[-+]+\+\r?$/m,
    'a table must be of hypervisors, services, flavors, aggregates, servers, groups, providers, inventories or traits',
  ],
  [/^(hosts|aggregates|flavors):|"hosts"\s*:/m, 'it looks like a fleet already; `billet apply` takes it'],
  [JSON_START, 'JSON must be from lscpu -J, or from OpenStack with its ids'],
  [/NUMA|BogoMIPS/i, 'if lscpu wrote it, run that with LC_ALL=C'],
];
const FORMATS =
  'billet imports lscpu, numactl -H, lspci -Dnnvv, XML from virsh, nova.conf, listings from OpenStack and RVTools, ' +
  'and CSV with columns such as name, vcpus and memory_mb';

export function unknownFormat(source: Source): Error {
  const hint = HINTS.find(([looksLike]) => looksLike.test(source.text))?.[1] ?? FORMATS;
  return badFile(source, undefined, `the format is not known: ${hint}`);
}
