import { Option, type Command } from 'commander';
import type { Result } from '../../model/ops.js';
import type { Goal } from '../../model/plans.js';
import type { Caller } from '../support/caller.js';
import { reporting } from '../support/command.js';
import { several, wholeNumber } from '../support/flag-values.js';
import { addReadCommand } from '../support/reading.js';
import { addRequestFlags, questionOf, type RequestFlags } from '../support/request-flags.js';
import {
  addScopeFlags,
  addTimeLimit,
  scopeOf,
  withSearch,
  type ScopeFlags,
  type SearchFlags,
} from '../support/searching.js';
import { EXIT, fail, print, show, warn } from '../support/terminal.js';

interface Flags extends SearchFlags, ScopeFlags, RequestFlags {
  goal: Goal;
  maxMoves?: number;
  maxPerHost?: number;
  keep?: string[];
  count?: number;
  atOnce?: number;
  openstack?: 'live' | 'cold';
}

// Spelt out, since the model's schemas take long to load.
const GOALS: Goal[] = ['drain', 'rolling', 'balance', 'consolidate', 'make_room'];
const OF_THE_GUEST = ['flavor', 'vcpus', 'ram', 'disk', 'spec', 'image', 'group', 'project', 'file'] as const;

export function registerPlan(program: Command): void {
  const command = addReadCommand(program, 'plan', {
    description: 'find the moves that drain, balance or consolidate hosts, or make room',
    examples: [
      'billet plan shared-a1',
      'billet plan --goal balance --max-moves 20 --json > plan.json',
      'billet plan --goal make_room --flavor m1.large --count 3',
      'billet plan server-68 --fleet fleet.yaml --guests guests.yaml --openstack live',
    ],
  })
    .argument('[hosts...]', 'the hosts to empty, or to plan among')
    .addOption(new Option('--goal <goal>', 'what the moves are for').choices(GOALS).default('drain'));
  addScopeFlags(command)
    .option('--max-moves <n>', 'make no more moves than this', wholeNumber(0))
    .option('--max-per-host <n>', 'moves to or from one host in a wave; 2, or any in a drain', wholeNumber(1))
    .option('--keep <instance>', 'a guest that must stay put; repeat for more', several)
    .option('--count <n>', 'the guests to make room for, or the hosts to empty', wholeNumber(1))
    .option('--at-once <n>', 'the hosts that a rolling plan takes out together', wholeNumber(1))
    .addOption(
      new Option('--openstack <migration>', "print the moves as a shell script for OpenStack's client")
        .choices(['live', 'cold'])
        .conflicts('json'),
    );
  addRequestFlags(addTimeLimit(command)).action(reporting(plan));
}

async function plan(hosts: string[], flags: Flags, command: Command): Promise<void> {
  const { goal, keep, count, openstack } = flags;
  checkFlags(hosts, flags, command);
  const request = goal === 'make_room' ? await questionOf(flags, command) : undefined;
  const limits = { max_moves: flags.maxMoves, max_per_host: flags.maxPerHost, at_once: flags.atOnce };
  const wanted = count ?? (request && (request.instances?.length ?? 1));
  const { describePlan, shortfallOf } = await import('../views/plan.js');
  await withSearch(flags, async (caller, search) => {
    const args = { goal, ...(await scopeOf(caller, hosts, flags)), ...limits, keep, request, count };
    const result = await search((controls) => caller.call('plan', { ...args, ...controls }));
    if (openstack) {
      const { migrateCommands } = await import('../support/migrate-commands.js');
      print(await migrateCommands(caller, result.moves, openstack));
      for (const { instance, error } of result.stranded) fail(error, `${instance} is stranded`);
    } else {
      show(result, flags, () => describePlan(result, wanted));
    }
    if (result.stranded.length > 0 || shortfallOf(result, wanted) > 0) process.exitCode = EXIT.refused;
    await warnOfNoProject(caller, result.stranded);
  });
}

function checkFlags(hosts: string[], flags: Flags, command: Command): void {
  const { goal, selector, zone, aggregate, openstack } = flags;
  if (goal === 'drain' && hosts.length === 0 && (selector ?? zone ?? aggregate) === undefined)
    command.error(
      'error: name the hosts to empty, give --selector, --zone or --aggregate, or choose a --goal',
    );
  const stray = OF_THE_GUEST.find((flag) => flags[flag] !== undefined);
  if (goal !== 'make_room' && stray) command.error(`error: --${stray} goes only with --goal make_room`);
  if (goal === 'rolling' && openstack)
    command.error('error: a script cannot wait between the batches of a rolling plan');
}

/** Older clients list servers without their projects, and tenant isolation then refuses them every host. */
async function warnOfNoProject(caller: Caller, stranded: Result<'plan'>['stranded']): Promise<void> {
  const instances = stranded
    .filter(({ error }) => error.filters?.some(({ name, start, end }) => /tenan/i.test(name) && end < start))
    .map(({ instance }) => instance);
  if (instances.length === 0) return;
  const { allAllocations } = await import('../support/caller.js');
  const { describeIds } = await import('../views/words.js');
  const guests = await allAllocations(caller, { instances });
  const ids = guests.filter(({ project }) => project === undefined).map(({ instance }) => instance);
  if (ids.length > 0)
    warn([`${describeIds(ids)}: no project is recorded, so tenant isolation rules hosts out`]);
}
