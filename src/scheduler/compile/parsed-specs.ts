import type { ParsedSpecs } from '../../filters/request.js';
import { impliedResources, readTraits } from '../../filters/implied-needs.js';
import { specWarnings } from '../../filters/spec-warnings.js';
import type { Providers } from '../../fleet/providers.js';
import type { InlineImage } from '../../model/fleet.js';
import type { Policy } from '../../model/policy.js';
import { readCpuPolicy } from '../../numa/cpu-policy.js';
import { readDeviceNeeds } from '../../numa/devices.js';
import { readTopologyRules } from '../../numa/guest-topology.js';
import { currentProperties } from '../../numa/image-names.js';
import { readPlacementSpecs } from '../../numa/placement-specs.js';
import { Settings } from '../../numa/settings.js';
import { readGroups, traitsOfHost } from '../../providers/flavor-groups.js';

const NOT_ISOLATED = 'group_policy=isolate is not checked: a host is one provider';

export function parseSpecs(
  specs: Record<string, string>,
  image: InlineImage | undefined,
  policy: Policy,
  providers: Providers,
): ParsedSpecs {
  const settings = new Settings(Object.freeze(specs), currentProperties(image?.properties));
  const placement = readPlacementSpecs(settings);
  const cpu = readCpuPolicy(settings, placement);
  const { traits, admittingTraits } = readTraits(settings, placement, cpu);
  const stated = readGroups(settings, placement, traits);
  // A fleet with no providers has its devices' classes on the hosts, where no two groups could be apart.
  const ignoresIsolation = stated.isolates && providers.areNone;
  const groups = ignoresIsolation ? { ...stated, isolates: false } : stated;
  return {
    settings,
    image,
    placement,
    cpu,
    groups,
    traitsOfHost: traitsOfHost(groups, placement, providers),
    admittingTraits,
    topology: readTopologyRules(settings, cpu),
    devices: readDeviceNeeds(settings, policy.pci_aliases),
    extraResources: impliedResources(settings),
    warnings: [...specWarnings(specs), ...(ignoresIsolation ? [NOT_ISOLATED] : [])],
  };
}
