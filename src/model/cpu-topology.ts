// The sockets, cores and threads that a guest sees. They have no bearing on where it is placed.
import { invalid, quote } from './errors.js';
import type { InlineFlavor, InlineImage } from './fleet.js';
import { LIMITS } from './limits.js';
import { own } from './values.js';

export interface CpuTopology {
  readonly sockets: number;
  readonly cores: number;
  readonly threads: number;
}

type Level = keyof CpuTopology;
const LEVELS: readonly Level[] = ['sockets', 'cores', 'threads'];

/** A number that a flavor or image gives, and the path to blame for it. */
interface Given {
  readonly count: number;
  readonly path: string;
}
type Counts = Partial<Record<Level, Given>>;

/**
 * Nova's choice. The `max` keys are rules, which an image may tighten. The others are wishes: of the
 * topologies that multiply out to the vCPUs, the best grants the most wishes, then has the fewest threads,
 * then the most sockets. As in Nova, the guest's NUMA cells play no part.
 */
export function cpuTopology(flavor: InlineFlavor, image?: InlineImage): CpuTopology {
  const { vcpus } = flavor;
  if (vcpus > LIMITS.cpus_per_host) {
    throw invalid('flavor.vcpus', `a CPU topology has at most ${LIMITS.cpus_per_host} vCPUs, not ${vcpus}`);
  }
  const ofFlavor = (stem: string) => readCounts(flavor.extra_specs, 'flavor.extra_specs', `hw:${stem}`);
  const ofImage = (stem: string) => readCounts(image?.properties, 'image.properties', `hw_${stem}`);

  const flavorLimits = ofFlavor('cpu_max_');
  const limits = { ...flavorLimits, ...heldTo(flavorLimits, ofImage('cpu_max_')) };
  const flavorWishes = ofFlavor('cpu_');
  const imageWishes = heldTo(limits, ofImage('cpu_'));
  // Any wish of the image replaces all of the flavor's, and so does a limit that one of those breaks.
  const isOverruled = Object.keys(imageWishes).length > 0 || excess(flavorWishes, limits) !== undefined;
  const wishes = isOverruled ? imageWishes : flavorWishes;

  let best: CpuTopology | undefined;
  let mostGranted = -1;
  for (const topology of topologiesOf(vcpus)) {
    if (LEVELS.some((level) => topology[level] > (limits[level]?.count ?? vcpus))) continue;
    const granted = LEVELS.filter((level) => topology[level] === wishes[level]?.count).length;
    if (granted > mostGranted) [best, mostGranted] = [topology, granted];
  }
  if (best) return best;
  // A level without a limit could have taken every vCPU, so all three have one.
  const allowed = LEVELS.map((level) => `${limits[level]!.count} ${level}`).join(', ');
  throw invalid(limits.sockets!.path, `no topology of at most ${allowed} has ${vcpus} vCPUs`);
}

function readCounts(map: InlineFlavor['extra_specs'], mapPath: string, prefix: string): Counts {
  const counts: Counts = {};
  for (const level of LEVELS) {
    const key = prefix + level;
    const text = String(own(map, key) ?? 0).trim();
    const path = `${mapPath}.${key}`;
    if (!/^\d+$/.test(text)) throw invalid(path, `${key} must be a whole number, not ${quote(text)}`);
    if (Number(text) > 0) counts[level] = { count: Number(text), path };
  }
  return counts;
}

function excess(counts: Counts, limits: Counts): Level | undefined {
  return LEVELS.find((level) => (counts[level]?.count ?? 0) > (limits[level]?.count ?? Infinity));
}

function heldTo(limits: Counts, imageCounts: Counts): Counts {
  const level = excess(imageCounts, limits);
  if (level === undefined) return imageCounts;
  const { count, path } = imageCounts[level]!;
  throw invalid(path, `the image gives ${count} ${level}, over the limit of ${limits[level]!.count}`);
}

/** Fewest threads first, then most sockets. Within the vCPU limit there are at most 900. */
function* topologiesOf(vcpus: number): Generator<CpuTopology> {
  const divisors: number[] = [];
  for (let each = 1; each <= vcpus; each++) if (vcpus % each === 0) divisors.push(each);
  for (const threads of divisors) {
    for (const cores of divisors) {
      if (vcpus % (threads * cores) === 0) yield { sockets: vcpus / threads / cores, cores, threads };
    }
  }
}
