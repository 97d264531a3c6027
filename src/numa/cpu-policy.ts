// Which of a guest's vCPUs are pinned, and how.
import { parseCpuset } from '../model/cpuset.js';
import { HYPERTHREADING, type PlacementSpecs } from './placement-specs.js';
import { contradiction, type Setting, type Settings } from './settings.js';

/** In rising order of how much they pin. */
const CPU_POLICIES = ['shared', 'mixed', 'dedicated'] as const;
const THREAD_POLICIES = ['prefer', 'isolate', 'require'] as const;
export type ThreadPolicy = (typeof THREAD_POLICIES)[number];

export interface CpuPolicy {
  readonly kind: (typeof CPU_POLICIES)[number];
  readonly threads: ThreadPolicy;
  /** The image requires threads. A flavor's `prefer` overrules that for the pins, but not for the host. */
  readonly needsThreadedHost: boolean;
  /** The emulator's threads get a CPU of their own. */
  readonly isolatesEmulator: boolean;
}

export function readCpuPolicy(settings: Settings, placement: PlacementSpecs): CpuPolicy {
  const kind = readKind(settings, placement);
  const threads = readThreads(settings, placement);
  const emulator = settings.ofFlavor('hw:emulator_threads_policy');
  const isolatesEmulator = emulator?.oneOf(['share', 'isolate']) === 'isolate';
  const mask = settings.ofFlavor('hw:cpu_dedicated_mask');
  const realtime = realtimeSetting(settings);

  const needsPinning = threads?.setting ?? (isolatesEmulator ? emulator : realtime);
  if (kind === 'shared' && needsPinning) throw needsPinning.invalid('needs hw:cpu_policy dedicated or mixed');
  if (kind !== 'mixed' && mask) throw mask.invalid('needs hw:cpu_policy mixed');
  if (kind === 'mixed' && mask && realtime) throw contradiction(mask, realtime);
  if (kind === 'mixed' && !mask && !realtime) {
    const [flavor, image] = settings.both('hw:cpu_policy');
    throw (flavor ?? image)!.invalid('needs hw:cpu_dedicated_mask, to say which vCPUs are pinned');
  }
  const needsThreadedHost =
    settings.both('hw:cpu_policy').some((each) => each?.text === 'dedicated') &&
    settings.ofImage('hw_cpu_thread_policy')?.text === 'require';
  return { kind, threads: threads?.policy ?? 'prefer', needsThreadedHost, isolatesEmulator };
}

function readKind(settings: Settings, { amounts }: PlacementSpecs): CpuPolicy['kind'] {
  const [flavor, image] = settings.both('hw:cpu_policy');
  const [ofFlavor, ofImage] = [flavor?.oneOf(CPU_POLICIES), image?.oneOf(CPU_POLICIES)];
  if (ofFlavor && ofImage && CPU_POLICIES.indexOf(ofImage) > CPU_POLICIES.indexOf(ofFlavor)) {
    throw contradiction(image!, flavor!);
  }
  const [floating, pinned] = ['VCPU', 'PCPU'].map((name) => {
    const given = amounts.get(name);
    return given?.amount ? given.setting : undefined;
  });
  const [first, second] = [flavor ?? image, floating, pinned].filter((each) => each !== undefined);
  if (first && second) throw contradiction(second, first);
  return ofFlavor ?? ofImage ?? (pinned ? 'dedicated' : 'shared');
}

function readThreads(
  settings: Settings,
  { traits, groups }: PlacementSpecs,
): { policy: ThreadPolicy; setting: Setting } | undefined {
  const [flavor, image] = settings.both('hw:cpu_thread_policy');
  const [ofFlavor, ofImage] = [flavor?.oneOf(THREAD_POLICIES), image?.oneOf(THREAD_POLICIES)];
  if (ofFlavor && ofImage && ofFlavor !== 'prefer' && ofImage !== ofFlavor)
    throw contradiction(image!, flavor!);
  const stated = flavor ?? image;
  const trait = [{ traits }, ...groups.values()]
    .map((group) => group.traits.get(HYPERTHREADING))
    .find(Boolean);
  if (stated && trait) throw contradiction(trait, stated);
  if (trait) return { policy: trait.text === 'required' ? 'require' : 'isolate', setting: trait };
  return stated && { policy: (ofFlavor ?? ofImage)!, setting: stated };
}

function realtimeSetting(settings: Settings): Setting | undefined {
  const setting = settings.ofFlavor('hw:cpu_realtime');
  return setting?.isTrue() ? setting : undefined;
}

/** The pinned ones among a guest's vCPUs, which `all` lists. */
export function pinnedVcpus(
  settings: Settings,
  { kind }: CpuPolicy,
  all: readonly number[],
): readonly number[] {
  const realtime = realtimeVcpus(settings, all);
  if (kind !== 'mixed') return kind === 'dedicated' ? all : [];
  const mask = settings.ofFlavor('hw:cpu_dedicated_mask');
  if (!mask) return realtime!;
  const pinned = readMask(mask, all);
  if (pinned.length === all.length) throw mask.invalid('must leave a mixed guest at least one shared vCPU');
  return pinned;
}

export function realtimeVcpus(settings: Settings, all: readonly number[]): readonly number[] | undefined {
  const realtime = realtimeSetting(settings);
  if (!realtime) return undefined;
  const [flavor, image] = settings.both('hw:cpu_realtime_mask');
  const mask = image ?? flavor;
  const vcpus = mask ? readMask(mask, all) : all;
  if (vcpus.length === all.length && !settings.ofFlavor('hw:emulator_threads_policy')) {
    throw (mask ?? realtime).invalid(
      'leaves no vCPU for the emulator; set hw:emulator_threads_policy or a mask',
    );
  }
  return vcpus;
}

/** A mask that starts with an exclusion is taken out of all the vCPUs. */
function readMask(mask: Setting, all: readonly number[]): number[] {
  return readVcpus(
    mask,
    all,
    mask.text.trimStart().startsWith('^') ? `0-${all.length - 1},${mask.text}` : mask.text,
  );
}

export function readVcpus(mask: Setting, all: readonly number[], text = mask.text): number[] {
  const vcpus = parseCpuset(text, mask.path);
  if (vcpus.length === 0) throw mask.invalid('names no vCPU');
  if (vcpus.at(-1)! >= all.length) {
    throw mask.invalid(`names vCPU ${vcpus.at(-1)}, but the flavor's last is ${all.length - 1}`);
  }
  return vcpus;
}
