import { own } from '../model/primitives.js';
import type { Setting } from '../numa/settings.js';
import type { ProfileFilter } from './filter.js';

interface Ask {
  /** Architecture, hypervisor and mode, as far as the image names them. */
  wanted: string[];
  versions: [operator: string, version: number][];
}

const OLD_ARCHITECTURES = {
  i386: 'i686',
  i486: 'i686',
  i586: 'i686',
  x86_32: 'i686',
  x86_32p: 'i686',
  amd64: 'x86_64',
};
const OLD_HYPERVISORS = { xapi: 'xen' };
const OLD_MODES = { pv: 'xen', hv: 'hvm', baremetal: 'hvm' };

function currentName(name: string | undefined, oldNames: Record<string, string>): string[] {
  return name === undefined ? [] : [own(oldNames, name.toLowerCase()) ?? name.toLowerCase()];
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
function versionRules(setting: Setting | undefined): Ask['versions'] {
  return (setting?.text.split(',') ?? []).map((rule) => {
    const [, operator, major, minor = 0, patch = 0] =
      /^(<=|>=|==|!=|<|>)\s*(\d+)(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?$/.exec(rule.trim()) ?? [];
    if (operator === undefined) throw setting!.invalid('must be comparisons with versions, as in >=6.0,<8.2');
    return [operator, Number(major) * 1e6 + Number(minor) * 1e3 + Number(patch)];
  });
}

export const imageProperties: ProfileFilter<Ask> = {
  name: 'ImagePropertiesFilter',
  of: 'profile',
  reads: 'description',
  onRebuild: true,
  ask({ blueprint: { settings } }, policy) {
    const architecture =
      settings.ofImage('hw_architecture')?.text ?? policy.image_properties_default_architecture;
    const wanted = [
      ...currentName(architecture, OLD_ARCHITECTURES),
      ...currentName(settings.ofImage('img_hv_type')?.text, OLD_HYPERVISORS),
      ...currentName(settings.ofImage('hw_vm_mode')?.text, OLD_MODES),
    ];
    const versions = versionRules(settings.ofImage('img_hv_requested_version'));
    // As in Nova, a version alone asks for nothing: it is the version of the hypervisor named.
    return wanted.length > 0 ? { wanted, versions } : undefined;
  },
  compile({ wanted, versions }, hosts) {
    const supports = hosts.oncePer('platform', (platform) =>
      (platform?.supported_instances ?? []).some((triple) =>
        wanted.every((name) => triple.some((each) => each.toLowerCase() === name)),
      ),
    );
    const { hypervisorVersion } = hosts.facts;
    const isRecent = (version: number) =>
      version === 0 || versions.every(([operator, bound]) => COMPARISONS[operator]!(version, bound));
    return {
      passes: (row) => supports(row) && isRecent(hypervisorVersion[row]!),
      explain: (row) =>
        supports(row)
          ? `has hypervisor version ${hypervisorVersion[row]}, which the image rules out`
          : `does not run ${wanted.join(' ')} guests`,
    };
  },
};
