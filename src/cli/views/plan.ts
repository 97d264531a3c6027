import type { Result } from '../../model/ops.js';
import type { Plan } from '../../model/plans.js';
import { describePlacements } from './placements.js';
import { paragraphs, table } from './table.js';
import { counted, describeIds, figure, memory, percent } from './words.js';

const WHY = {
  drain: 'drain',
  balance: 'balance',
  consolidate: 'consolidate',
  make_room: 'makes room for',
  keep_group: 'stays with',
};

const HINTS: Partial<Record<Plan['goal'], string>> = {
  consolidate: 'More moves or a wider scope may help.',
  make_room: '`billet explain` shows what keeps such a guest off each host.',
};

function verdictOf({ goal, hosts, moves, stranded, measure: { before, after }, batches = [] }: Plan): string {
  const effort = counted(moves.length, 'move');
  const lost = `${figure(stranded.length)} of ${counted(before, 'guest')} would be stranded`;
  switch (goal) {
    case 'drain':
      return `${describeIds(hosts)} ${stranded.length > 0 ? `cannot be emptied: ${lost}` : `can be emptied with ${effort}`}.`;
    case 'rolling': {
      const all = counted(batches.flatMap((batch) => batch.hosts).length, 'host');
      return `${all} can go out in ${counted(batches.length, 'turn')} with ${effort}${stranded.length > 0 ? `, but ${lost}` : ''}.`;
    }
    case 'balance':
      return after < before
        ? `The fullest host goes from ${percent(before, 1)} to ${percent(after, 1)} with ${effort}.`
        : `The fullest host cannot be lowered from ${percent(before, 1)}${moves.length > 0 ? `, but others can with ${effort}` : ''}.`;
    case 'consolidate':
      return hosts.length > 0
        ? `${describeIds(hosts)} can be emptied with ${effort}.`
        : 'No more hosts can be emptied.';
    case 'make_room':
      return after > before
        ? `Room for such guests goes from ${figure(before)} to ${figure(after)} with ${effort}.`
        : `There is room for ${counted(before, 'such guest')}, and no move is planned.`;
  }
}

/** How many of the hosts or guests that were asked for the plan does not give. */
export function shortfallOf({ goal, hosts, measure }: Plan, wanted = 0): number {
  return Math.max(0, wanted - (goal === 'make_room' ? measure.after : hosts.length));
}

/** `wanted` are the hosts to empty, or the guests to make room for. */
export function describePlan(plan: Plan, wanted?: number): string[] {
  const { goal, hosts, moves, stranded, moved_mb, batches = [] } = plan;
  const waves = moves.at(-1)?.wave ?? 0;
  const short = shortfallOf(plan, wanted);
  const hasAsides = moves.some((move) => move.for !== undefined);
  const cost =
    waves > 0 && (goal !== 'drain' || waves > 1)
      ? [`It moves ${memory(moved_mb)} in ${counted(waves, 'wave')}.`]
      : [];
  return paragraphs(
    [verdictOf(plan), ...cost, ...(short > 0 ? [`That is ${figure(short)} short. ${HINTS[goal]}`] : [])],
    table(goal === 'consolidate' && hosts.length > 1 ? hosts : [], [
      { title: 'EMPTIED', cell: (host) => host },
    ]),
    table(batches, [
      { title: 'OUT TOGETHER', cell: ({ hosts }) => hosts.join(' ') },
      {
        title: 'AFTER WAVES',
        cell: (batch) => [...new Set([batch.waves[0], batch.waves.at(-1)])].join('-') || 'none',
      },
    ]),
    table(moves, [
      { title: 'WAVE', cell: ({ wave }) => (waves > 1 ? figure(wave) : undefined), isFigure: true },
      { title: 'INSTANCE', cell: ({ instance }) => instance },
      { title: 'FROM', cell: ({ from }) => from },
      { title: 'TO', cell: ({ to }) => to },
      {
        title: 'WHY',
        cell: (move) => (hasAsides ? `${WHY[move.purpose]} ${move.for ?? ''}`.trim() : undefined),
      },
    ]),
    table(stranded, [
      { title: 'STRANDED', cell: ({ instance }) => instance },
      { title: 'ON', cell: ({ host }) => host },
      { title: 'WHY', cell: ({ error }) => error.message },
    ]),
  );
}

export function describeStart(
  hosts: readonly string[],
  { placements, remaining }: Result<'start_plan'>,
  nextWave: number | undefined,
  endsTurn: boolean,
): string[] {
  const next = [
    ...(endsTurn ? [`work on ${describeIds(hosts)}, enable ${hosts.length > 1 ? 'them' : 'it'} again`] : []),
    ...(nextWave === undefined ? [] : [`go on with --wave ${nextWave}`]),
  ];
  return paragraphs(
    [
      `${hosts.length > 0 ? `Disabled ${describeIds(hosts)}, and opened` : 'Opened'} ${counted(placements.length, 'move')}.`,
    ],
    describePlacements(placements),
    table(remaining, [{ title: 'STILL THERE', cell: (instance) => instance }]),
    next.length > 0 ? [`Once these are confirmed, ${next.join(', and ')}.`] : [],
  );
}
