// Why no host was found: what each step removed, and whether waiting could help.
import { Flag, isStandardClass } from '../../fleet/layout.js';
import { compute } from '../../filters/compute.js';
import { enabled } from '../../filters/enabled.js';
import { affinity } from '../../filters/server-groups.js';
import { quote, type ErrorBody, type FilterCount } from '../../model/errors.js';
import type { CompiledRequest } from '../compile/compiled-request.js';
import type { Scheduler } from '../scheduler.js';
import { roomCounter } from '../feasibility/room.js';
import { PROVIDERS, type Candidates } from '../candidates.js';
import { Tally } from './tally.js';

const MEANING = {
  full: 'the hosts that could take it have no room now',
  hosts_unavailable: 'the hosts that could take it are disabled or down',
  never_fits: 'no host could take it, even empty',
  bound_by_group: 'its affinity group keeps it with the other members',
  refused_by_plugin: 'a plug-in refused the hosts that could take it',
};
export type RefusalReason = keyof typeof MEANING;

/** `placed` of the request's `wanted` instances had found hosts. */
export function refusal(
  scheduler: Scheduler,
  candidates: Candidates,
  wanted: number,
  placed: number,
): ErrorBody {
  const filters = scheduler.funnels.of(candidates);
  const reason = reasonFor(scheduler, candidates, filters, wanted);
  const which = wanted > 1 ? ` for instance ${placed + 1} of ${wanted}` : '';
  const meaning =
    reason === 'never_fits' && placed > 0 ? 'the fleet could not hold them all, even empty' : MEANING[reason];
  let counts = '';
  for (const { name, start, end } of filters) if (end < start) counts += `, ${name} removed ${start - end}`;
  const example = isLastStep(filters, PROVIDERS.name) ? lackOfProviders(scheduler, candidates) : '';
  const message = `no valid host${which}: ${meaning}. Of ${filters[0]!.start} hosts${counts}${example}`;
  return { code: 'no_valid_host', reason, message, filters };
}

function isLastStep(filters: readonly FilterCount[], name: string): boolean {
  return filters.some((step) => step.name === name && step.start > 0 && step.end === 0);
}

/** Counts do not say which provider is full, so this speaks of the first host that lacks nothing else. */
function lackOfProviders({ hosts }: Scheduler, { compiled, cycleSteps }: Candidates): string {
  const others = [...compiled.steps(), ...cycleSteps.slice(0, -1).map(({ check }) => check)];
  const row = hosts.inOrder().find((each) => others.every((check) => check.passes(each)))!;
  return `. For example, ${quote(hosts.names[row]!)} ${compiled.providerFit!.explain(row)}`;
}

/** The step that removed the last host. Other resource classes share a name, to keep the names few. */
export function lastStep(filters: readonly FilterCount[]): string {
  const { name } = filters.find(({ end }) => end === 0) ?? filters.at(-1)!;
  const isCustom = name.startsWith('resources:') && !isStandardClass(name.slice('resources:'.length));
  return isCustom ? 'resources:other' : name;
}

const known = new WeakMap<CompiledRequest, { generation: number; wanted: number; reason: RefusalReason }>();

export function reasonFor(
  scheduler: Scheduler,
  candidates: Candidates,
  filters: FilterCount[],
  wanted: number,
): RefusalReason {
  const { compiled, cycleSteps } = candidates;
  const { generation } = scheduler.state.hosts.described;
  const last = cycleSteps.length === 0 ? known.get(compiled) : undefined;
  const isKnown = last?.generation === generation && last.wanted === wanted;
  const reason = isKnown ? last.reason : ifEmptied(scheduler, candidates, wanted);
  if (!isKnown && cycleSteps.length === 0) known.set(compiled, { generation, wanted, reason });
  if (candidates.cycle.own.length > 0 && lastStep(filters) === affinity.name) return 'bound_by_group';
  const isPlugin = compiled.usage.some(
    ({ job }) => job.plugin !== undefined && job.name === lastStep(filters),
  );
  return reason === 'full' && isPlugin ? 'refused_by_plugin' : reason;
}

/** Whether the fleet could take the instances if it had no guests. It stops as soon as it could. */
function ifEmptied(scheduler: Scheduler, candidates: Candidates, wanted: number): RefusalReason {
  const { compiled, cycleSteps } = candidates;
  const { table, end } = scheduler.state.hosts;
  const [spec, { hardware }] = [compiled.specOnHost, compiled.guest];
  const filters = compiled.usage.flatMap(({ job, filter }) =>
    job.plugin === undefined && !filter.transient ? [job] : [],
  );
  const args = { spec, hardware, filters, most: wanted, isHeld: false };
  const roomOn = roomCounter(args, undefined, table.scratch, (job, hosts) =>
    scheduler.jobs.check(job, hosts),
  );

  const availability = compiled.requestClass.described.filter(
    ({ name }) => name === enabled.name || name === compute.name,
  );
  const emptied = compiled.usage.flatMap((step) => step.emptied ?? []);
  for (const scan of emptied) scan.catchUp();
  const lasting = [
    ...emptied,
    ...compiled.requestClass.described.filter((step) => !availability.includes(step)),
    ...cycleSteps.flatMap(({ filter, check }) =>
      filter.everyInstance || filter === PROVIDERS ? [] : [check],
    ),
  ];
  const only = cycleSteps.find(({ filter, check }) => check.only && !filter.everyInstance)?.check.only;
  const [available, any] = [new Tally(candidates, 'emptied'), new Tally(candidates, 'emptied')];
  for (let at = 0; at < (only?.length ?? end); at++) {
    const row = only?.[at] ?? at;
    if (!table.has(row, Flag.Present) || !lasting.every((check) => check.passes(row))) continue;
    const room = roomOn(row);
    any.add(row, room);
    if (availability.every((step) => step.passes(row))) available.add(row, room);
    if (available.total >= wanted) return 'full';
  }
  return any.total >= wanted ? 'hosts_unavailable' : 'never_fits';
}
