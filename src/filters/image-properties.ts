import { currentValue } from '../numa/image-names.js';
import type { Setting } from '../numa/settings.js';
import { checkFrom, type ClassFilter } from './filter.js';
import { attributeReader } from './host-attributes.js';

interface Args {
  /** Architecture, hypervisor and mode, as far as the image names them. */
  wanted: string[];
  versions: [operator: string, version: number][];
  /** The width of physical addresses that the image needs, or 0. */
  addressBits: number;
}

const COMPARISONS: Record<string, (actual: number, wanted: number) => boolean> = {
  '<': (actual, wanted) => actual < wanted,
  '<=': (actual, wanted) => actual <= wanted,
  '==': (actual, wanted) => actual === wanted,
  '!=': (actual, wanted) => actual !== wanted,
  '>=': (actual, wanted) => actual >= wanted,
  '>': (actual, wanted) => actual > wanted,
};

/** Versions are packed as libvirt packs them: 8.2.1 is 8002001. */
function versionRules(setting: Setting | undefined): Args['versions'] {
  return (setting?.text.split(',') ?? []).map((rule) => {
    const [, operator, major, minor = 0, patch = 0] =
      /^(<=|>=|==|!=|<|>)\s*(\d+)(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?$/.exec(rule.trim()) ?? [];
    if (operator === undefined) throw setting!.invalid('must be comparisons with versions, as in >=6.0,<8.2');
    return [operator, Number(major) * 1e6 + Number(minor) * 1e3 + Number(patch)];
  });
}

export const imageProperties: ClassFilter<Args> = {
  name: 'ImagePropertiesFilter',
  of: 'class',
  reads: 'description',
  onRebuild: true,
  preFilter({ parsed: { settings } }, policy) {
    const architecture =
      settings.ofImage('hw_architecture')?.text ?? policy.image_properties_default_architecture;
    const wanted = [
      architecture && currentValue('hw_architecture', architecture),
      settings.ofImage('img_hv_type')?.text,
      settings.ofImage('hw_vm_mode')?.text,
    ].filter((name) => name !== undefined);
    const versions = versionRules(settings.ofImage('img_hv_requested_version'));
    const addressBits = settings.ofImage('hw_maxphysaddr_bits')?.wholeNumber(0) ?? 0;
    // As in Nova, a version or a width alone asks for nothing: they qualify the platform that is named.
    return wanted.length > 0 ? { wanted, versions, addressBits } : undefined;
  },
  compile({ wanted, versions, addressBits }, hosts) {
    const supports = hosts.oncePer('platform', (platform) =>
      (platform?.supported_instances ?? []).some((triple) =>
        wanted.every((name) => triple.some((each) => each.toLowerCase() === name)),
      ),
    );
    const { hypervisorVersion } = hosts.facts;
    const isRecent = (version: number) =>
      version === 0 || versions.every(([operator, bound]) => COMPARISONS[operator]!(version, bound));
    const bitsOf = attributeReader(['cpu_info', 'maxphysaddr', 'bits'], hosts);
    const unsupported = `does not run ${wanted.join(' ')} guests`;
    return checkFrom((row) => {
      if (!supports(row)) return unsupported;
      const version = hypervisorVersion[row]!;
      if (!isRecent(version)) return `has hypervisor version ${version}, which the image rules out`;
      // A host that does not report its width passes.
      const bits = (addressBits > 0 && Number(bitsOf(row))) || Infinity;
      return bits < addressBits ? `has ${bits} address bits, and the image needs ${addressBits}` : '';
    });
  },
};
