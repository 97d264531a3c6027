// Which of a machine's CPUs guests share, and which they are pinned to.
import { invalid } from '../../model/errors.js';
import type { ComputeConf } from './compute-options.js';
import { CpuChoice } from './cpu-choice.js';
import type { ImportOptions } from './findings.js';
import type { Warn } from './warnings.js';

export interface CpuRoles {
  shared: number[];
  dedicated: number[];
  /** The host goes by `vcpu_pin_set`, under which Nova gives an `isolate` guest whole cores. */
  isolatesCores?: true;
}

function fromFlag(flag: string, text: string | undefined): CpuChoice | undefined {
  return text === undefined ? undefined : new CpuChoice(text, (problem) => invalid(flag, problem));
}

/** The CPUs that Nova takes offline while no guest is pinned to them, and offers all the same. */
export function powerManagedCpus(conf: ComputeConf, options: ImportOptions): CpuChoice | undefined {
  if (!conf.managesPower) return undefined;
  return fromFlag('--dedicated-cpus', options.dedicatedCpus) ?? conf.dedicatedSet;
}

export function cpuRolesOf(
  host: string,
  online: number[],
  conf: ComputeConf,
  options: ImportOptions,
  warn: Warn,
): CpuRoles {
  const bySets = (dedicated?: CpuChoice, shared?: CpuChoice): CpuRoles => {
    if (dedicated && shared) dedicated.checkApart(shared, online);
    return { shared: shared?.among(online, host) ?? [], dedicated: dedicated?.among(online, host) ?? [] };
  };
  const flags = [
    fromFlag('--dedicated-cpus', options.dedicatedCpus),
    fromFlag('--shared-cpus', options.sharedCpus),
  ];
  const { pinSet, dedicatedSet, sharedSet } = conf;
  if (flags.some(Boolean)) {
    if (pinSet ?? dedicatedSet ?? sharedSet) warn("the flags take the place of nova.conf's CPU sets");
    return bySets(...flags);
  }
  if (pinSet && !dedicatedSet) {
    if (sharedSet) warn('beside vcpu_pin_set, cpu_shared_set is only for emulator threads, as in Nova');
    if (!options.pinSet) {
      warn('the CPUs of vcpu_pin_set are taken as shared; for pinned guests, give --pin-set dedicated');
    }
    const roles = options.pinSet === 'dedicated' ? bySets(pinSet) : bySets(undefined, pinSet);
    return { ...roles, isolatesCores: true };
  }
  if (pinSet) warn('beside cpu_dedicated_set, vcpu_pin_set is ignored, as in Nova');
  if (options.pinSet) warn('--pin-set is not used, since the host does not go by vcpu_pin_set');
  return (dedicatedSet ?? sharedSet) ? bySets(dedicatedSet, sharedSet) : { shared: online, dedicated: [] };
}
