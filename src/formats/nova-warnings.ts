// Most of a nova.conf is no business of a scheduler and is passed over in silence. These checks find the
// settings that were meant to steer placement and will not.
import { NOVA_POLICY } from '../model/policy.js';
import { didYouMean } from '../model/suggest.js';
import { parseBoolean } from './from-text.js';
import { misspellings, swallowed } from './ini-slips.js';
import { placeOf, type Ini, type Place, type Setting } from './ini.js';
import { COST_WEIGHT_PLACES } from './least-cost.js';
import { bareName, BILLET_SECTION, OPTION_NAMES, placesOf, RATIO_FILTERS, type Options } from './options.js';

/** Notes a problem, as the rest of a sentence that starts with the option's name. */
export type Warn = (setting: Setting, problem: string) => void;

const isOn = (value: string) => parseBoolean(value) === true;
const isOff = (value: string) => parseBoolean(value) === false;

const UNHONOURED: { places: Place[]; when(value: string): boolean; because: string }[] = [
  {
    places: ['scheduler.query_placement_for_routed_network_aggregates'],
    when: isOn,
    because: 'billet knows no networks; give the hosts of a segment in "among"',
  },
  {
    places: ['scheduler.query_placement_for_availability_zone'],
    when: isOff,
    because: "billet always keeps to a request's zone",
  },
  {
    places: ['scheduler.max_placement_results'],
    when: () => true,
    because: 'billet weighs every host that fits',
  },
  {
    places: ['filter_scheduler.available_filters', 'DEFAULT.scheduler_available_filters'],
    when: (value) => !value.startsWith('nova.scheduler.filters.'),
    because: 'billet cannot load Python; port the filter and name it in [billet] plugins',
  },
  {
    places: ['scheduler.driver', 'DEFAULT.scheduler_driver', 'DEFAULT.compute_scheduler_driver'],
    when: (value) => !/^(filter|caching|multi)_?scheduler$/i.test(bareName(value)),
    because: 'billet always filters and weighs',
  },
  {
    places: ['scheduler.host_manager', 'DEFAULT.scheduler_host_manager'],
    when: (value) => !/^host_?manager$/i.test(bareName(value)),
    because: 'billet treats all hosts alike; give bare-metal nodes a custom resource class',
  },
  {
    places: ['filter_scheduler.use_baremetal_filters', 'DEFAULT.scheduler_use_baremetal_filters'],
    when: isOn,
    because: 'billet has one list of filters, enabled_filters',
  },
  {
    places: ['DEFAULT.scheduler_json_config_location'],
    when: () => true,
    because: 'billet reads no further file',
  },
  {
    places: ['filter_scheduler.pci_in_placement'],
    when: isOn,
    because: 'billet claims devices by address, through PciPassthroughFilter',
  },
  {
    places: ['workarounds.disable_fallback_pcpu_query'],
    when: isOff,
    because: 'billet gives pinned guests only hosts with PCPU',
  },
  {
    places: [
      ...['vcpu_pin_set', 'reserved_huge_pages'].map((name): Place => `DEFAULT.${name}`),
      ...['cpus', 'memory_mb', 'disk_mb'].map((name): Place => `DEFAULT.reserved_host_${name}`),
      ...['cpu_dedicated_set', 'cpu_shared_set'].map((name): Place => `compute.${name}`),
    ],
    when: (value) => !['0', '512', '""'].includes(value), // Nova's defaults, which many files repeat.
    because: "it describes one machine; `billet import` puts it in that host's inventory or numa",
  },
];

const nameAt = (place: Place) => place.slice(place.indexOf('.') + 1);

/** billet_nova reads these, inside Nova's scheduler. */
const NOVA_SIDE_PLACES = [
  'mode',
  'url',
  'token_file',
  'cafile',
  'timeout',
  'hold_time',
  'report_interval',
].map((name): Place => `${BILLET_SECTION}.${name}`);

const KNOWN_PLACES = new Set([...OPTION_NAMES.flatMap(placesOf), ...COST_WEIGHT_PLACES, ...NOVA_SIDE_PLACES]);

/** The place to recommend for each name that an option has, or has had, in either form of file. */
const HOMES = new Map<string, Place>([
  ...COST_WEIGHT_PLACES.map((place) => [nameAt(place), place] as const),
  ...OPTION_NAMES.flatMap((option) => {
    const places = placesOf(option);
    return [option, ...places.map(nameAt)].map((name) => [name, places[0]!] as const);
  }),
]);

export function checkSettings(ini: Ini, options: Options, warn: Warn): void {
  for (const setting of ini.settings) {
    if (!KNOWN_PLACES.has(placeOf(setting))) checkUnknown(ini, setting, warn);
    for (const problem of swallowed(setting, HOMES)) warn(setting, problem);
  }
  for (const { places, when, because } of UNHONOURED) {
    for (const setting of ini.all(...places)) {
      if (setting.raw !== '' && when(setting.raw)) warn(setting, `is ignored: ${because}`);
    }
  }
  checkUnused(ini, options, warn);
}

function checkUnknown(ini: Ini, setting: Setting, warn: Warn): void {
  if (setting.section === BILLET_SECTION && !HOMES.has(setting.name)) {
    const ours = [...KNOWN_PLACES].filter((place) => place.startsWith(`${BILLET_SECTION}.`)).map(nameAt);
    throw ini.fault(setting, `unknown option${didYouMean(setting.name, ours)}`);
  }
  for (const problem of misspellings(setting, HOMES)) warn(setting, problem);
}

function checkUnused(ini: Ini, options: Options, warn: Warn): void {
  const filters = (options.enabled_filters ?? NOVA_POLICY.enabled_filters).map(bareName);
  for (const [ratio, filter] of Object.entries(RATIO_FILTERS) as [keyof typeof RATIO_FILTERS, string][]) {
    const setting = ini.last(...placesOf(ratio));
    if (setting && options[ratio] && !filters.includes(filter) && !filters.includes(`Aggregate${filter}`)) {
      const because = `only ${filter} reads it; set allocation_ratio in the hosts' inventory`;
      warn(setting, `is ignored: ${because}`);
    }
  }
  for (const setting of ini.all(...COST_WEIGHT_PLACES)) {
    const isListed = setting.name.replace(/_weight$/, '') in (options.least_cost_functions ?? {});
    if (setting.raw !== '' && !isListed) warn(setting, 'is ignored: least_cost_functions does not list it');
  }
}
