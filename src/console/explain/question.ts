// The form's fields as a request. What they mean is for the daemon to check.
import type { InlineFlavor } from '../../model/fleet.js';
import type { Question } from '../../model/request.js';
import { amount, counted, spoken } from '../words.js';

/** Gives "" for a field that is empty or not in use. */
export type Fields = (name: string) => string;

const NAMES = ['availability_zone', 'image', 'group', 'project'];
const ANOTHER_SPEC = /[\s,;][\w:.-]{2,}=|['"],\s*\w+=/;

export function questionOf(field: Fields): Question {
  const stated = NAMES.filter((name) => field(name).trim() !== '').map((name) => [name, field(name)]);
  const question = { flavor: field('flavor') || sizeOf(field), ...Object.fromEntries(stated) } as Question;
  const more = moreFields(field('more'));
  const repeated = Object.keys(more).find((name) => Object.hasOwn(question, name));
  if (repeated !== undefined) throw new Error(`"${repeated}" is given both in the form and in the JSON`);
  return { ...more, ...question };
}

/** All that was asked, with the zone that the daemon assumes where there is none. */
export function describeQuestion({ flavor, ...rest }: Question, defaultZone?: string): string {
  const terms = Object.entries(rest).map(
    ([field, value]) => `${spoken(field)} ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const assumesZone = defaultZone !== undefined && !rest.availability_zone;
  if (assumesZone) terms.unshift(`availability zone ${defaultZone} (default_schedule_zone)`);
  return [...(typeof flavor === 'string' ? [flavor] : describeSize(flavor)), ...terms].join(', ');
}

function describeSize({ vcpus, ram, disk, extra_specs = {} }: InlineFlavor): string[] {
  return [
    counted(vcpus, 'vCPU'),
    `${amount('MEMORY_MB', ram)} of memory`,
    disk ? `${amount('DISK_GB', disk)} of disk` : 'no disk',
    ...Object.entries(extra_specs).map((spec) => spec.join('=')),
  ];
}

function sizeOf(field: Fields): InlineFlavor {
  const [vcpus, ram, disk] = [Number(field('vcpus')), Number(field('ram')), Number(field('disk'))];
  return { vcpus, ram, disk, extra_specs: extraSpecs(field('specs')) };
}

/** `key=value`, one a line, as `openstack flavor set --property` takes them. */
function extraSpecs(text: string): Record<string, string> {
  const specs = new Map<string, string>();
  for (const [at, line] of text.split('\n').entries()) {
    if (line.trim() === '') continue;
    const [, key, value] = /^([^=]*[^=\s])\s*=\s*(.*)$/.exec(line.trim()) ?? [];
    const where = `line ${at + 1} of the extra specs`;
    if (key === undefined) throw new Error(`${where} is not key=value: ${line.trim()}`);
    // The daemon ignores a key that it does not know, so a run of specs would go unchecked as one.
    if (key.startsWith('--') || ANOTHER_SPEC.test(value!)) {
      throw new Error(`${where} has more than key=value; write one spec a line`);
    }
    if (specs.has(key)) throw new Error(`${where} gives "${key}" a second time`);
    specs.set(key, value!.replace(/^(['"])(.*)\1$/, '$2'));
  }
  return Object.fromEntries(specs);
}

function moreFields(text: string): object {
  let fields: unknown;
  try {
    fields = JSON.parse(text.trim() || '{}');
  } catch (cause) {
    throw new Error(`the other fields are not JSON: ${(cause as Error).message}`, { cause });
  }
  if (typeof fields === 'object' && fields !== null && !Array.isArray(fields)) return fields;
  throw new Error('the other fields must be a JSON object, such as {"among": ["host-1"]}');
}
