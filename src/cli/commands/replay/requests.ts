// Turns the guests of a trace into requests, in the fleet's own terms.
import type { TraceGuest } from '../../../formats/trace.js';
import type { InlineFlavor } from '../../../model/fleet.js';
import type { RequestSpec } from '../../../model/request.js';
import { listAll, type Caller } from '../../support/caller.js';
import { unknown, warnOfUnknown } from '../../support/suggestions.js';
import { warn } from '../../support/terminal.js';

/** The classes in which Nova counts virtual and whole GPUs. */
const GPU_CLASSES = ['VGPU', 'PGPU'];
const PCI_ALIASES = 'pci_passthrough:alias';

/** Checks the trace's names before anything is played. `classes` are the resource classes that the fleet has. */
export async function termsMaker(
  caller: Caller,
  trace: readonly TraceGuest[],
  classes: readonly string[],
): Promise<(guest: TraceGuest) => RequestSpec> {
  const namesOf = (field: 'flavor' | 'zone') => [...new Set(trace.flatMap((guest) => guest[field] ?? []))];
  const listed = namesOf('flavor').length > 0 ? await listAll(caller, 'flavors') : [];
  const flavors = new Map<string | undefined, InlineFlavor>(listed.map((flavor) => [flavor.name, flavor]));
  const sizeless = trace.find(({ flavor, vcpus, ram }) => !flavors.has(flavor) && !(vcpus && ram));
  if (sizeless) throw unknown('flavors', sizeless.flavor!);
  if (namesOf('flavor').some((name) => !flavors.has(name))) {
    warn(["the fleet lacks some of the trace's flavors, so those guests have only the sizes in their rows"]);
  }
  await warnOfUnknown(caller, 'zones', namesOf('zone'));
  const gpuClass = GPU_CLASSES.find((each) => classes.includes(each));
  if (gpuClass === undefined && trace.some(({ gpus }) => gpus)) {
    warn([
      'no host has VGPU or PGPU; choose the column of GPUs as resources:CLASS or pci:ALIAS in --columns',
    ]);
  }

  return ({ flavor: name, vcpus, ram, disk, gpus, counts = [], zone, project }) => {
    const base = flavors.get(name);
    const specs = { ...base?.extra_specs };
    if (gpus) specs[`resources:${gpuClass ?? GPU_CLASSES[0]}`] = String(gpus);
    const devices = [];
    for (const [field, count] of counts) {
      if (field.startsWith('pci:')) devices.push(`${field.slice('pci:'.length)}:${count}`);
      else specs[field] = String(count);
    }
    if (devices.length > 0) specs[PCI_ALIASES] = devices.join();
    const flavor = {
      name: base?.name,
      vcpus: vcpus ?? base!.vcpus,
      ram: ram ?? base!.ram,
      disk: disk ?? base?.disk,
      ephemeral: base?.ephemeral,
      swap: base?.swap,
      extra_specs: Object.keys(specs).length > 0 ? specs : undefined,
    };
    return { flavor, availability_zone: zone, project };
  };
}
