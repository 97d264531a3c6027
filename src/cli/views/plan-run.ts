import type { MoveReport, PlanRun } from '../../openstack/moves/run.js';
import { counted, describeIds, figure } from './words.js';

const WAYS = { live: 'moved live', cold: 'moved cold', evacuate: 'evacuated' };
const RESULTS = { moved: 'moved', done: 'done before', skipped: 'skipped', failed: 'failed' };

export function describeIntent({ moves, waves, toDisable, toEvacuate }: PlanRun, cloud: string): string[] {
  const about = (hosts: string[], what: string) => (hosts.length > 0 ? [`${what}: ${hosts.join(' ')}`] : []);
  return [
    `The plan has ${counted(moves.length, 'move')} in ${counted(waves.length, 'wave')}, in the cloud ${cloud}.`,
    ...about(toDisable, 'These hosts will be disabled'),
    ...about(
      toEvacuate,
      'These are forced down and will be evacuated, which loses disks that are not shared',
    ),
  ];
}

export function describeMove({ wave = 1, instance, from, to, result, way, why }: MoveReport): string {
  const ending = result === 'moved' ? WAYS[way!] : RESULTS[result];
  return `wave ${wave}  ${instance}  ${from} -> ${to}  ${ending}${why ? `: ${why}` : ''}`;
}

export function describeEnd(
  { moves, left, remaining }: { moves: MoveReport[]; left: number; remaining: Record<string, string[]> },
  nextBatch: number | undefined,
): string[] {
  const counts = Object.entries(RESULTS).map(
    ([name, words]) => `${figure(moves.filter(({ result }) => result === name).length)} ${words}`,
  );
  const hosts = Object.entries(remaining);
  const empty = hosts.flatMap(([host, servers]) => (servers.length === 0 ? host : []));
  return [
    `${counts.join(', ')}, ${figure(left)} left.`,
    ...(empty.length > 0 ? [`Empty, and disabled: ${empty.join(' ')}`] : []),
    ...hosts.flatMap(([host, servers]) =>
      servers.length > 0 ? `Still on ${host}: ${describeIds(servers)}` : [],
    ),
    ...(nextBatch ? [`Once these hosts are enabled again, go on with --batch ${nextBatch}.`] : []),
  ];
}
