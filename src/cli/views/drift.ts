import { FLEET_CHANGES, GUEST_CHANGES, type Drift, type Finding } from '../../model/sync.js';
import { table } from './table.js';
import { counted, describeIds, nounOf } from './words.js';

const MOST_FINDINGS = 20;

/** Nothing if the books were in step. */
export function describeDrift({ fleet, ...guests }: Drift, isDry = false): string[] {
  const line = (change: string, noun: string, names: readonly string[]) => {
    const verb = isDry ? `Would have ${change}` : change[0]!.toUpperCase() + change.slice(1);
    return names.length > 0 ? [`${verb} ${counted(names.length, noun)}: ${describeIds(names)}`] : [];
  };
  return [
    ...FLEET_CHANGES.flatMap((change) =>
      Object.entries(fleet[change]).flatMap(([kind, names]) => line(change, nounOf(kind), names)),
    ),
    ...GUEST_CHANGES.flatMap((change) => line(change, 'guest', guests[change])),
  ];
}

export function describeFindings(findings: readonly Finding[], most = MOST_FINDINGS): string[] {
  const lines = table(findings.slice(0, most), [
    { title: 'FINDING', cell: ({ kind }) => kind },
    { title: 'HOST', cell: ({ host }) => host },
    { title: 'GUEST OR GROUP', cell: ({ instance, group }) => instance ?? group },
    { title: 'WHAT', cell: ({ message }) => message },
  ]);
  return findings.length > most ? [...lines, 'There are more; `billet findings` lists them.'] : lines;
}
