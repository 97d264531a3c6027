import type { HistoryEvent } from '../../model/history.js';
import { table } from './table.js';
import { nounOf } from './words.js';

export function describeHistory(events: readonly HistoryEvent[]): string[] {
  return table(events, [
    { title: 'Time (UTC)', cell: ({ at }) => new Date(at).toISOString().slice(0, 19).replace('T', ' ') },
    { title: 'Revision', cell: ({ revision }) => String(revision), isFigure: true },
    { title: 'By', cell: ({ by }) => by },
    { title: 'Op', cell: ({ op }) => op },
    { title: 'Event', cell: describeEvent },
  ]);
}

function describeEvent({ type, instance, host, from, to, kind, name, fields, error }: HistoryEvent): string {
  if (error) return `guest ${instance} refused (${error.reason}): ${error.message}`;
  if (type === 'joined' || type === 'left') return `host ${host} ${type} aggregate ${name}`;
  if (kind) return `${nounOf(kind)} ${name} ${type}${fields?.length ? `: ${fields.join(', ')}` : ''}`;
  if (type === 'reverted') return `guest ${instance} stays on ${from}; its move to ${to} was reverted`;
  if (from !== undefined) return `guest ${instance} ${type} from ${from} to ${to}`;
  return `guest ${instance} ${type} ${type === 'released' ? 'from' : 'on'} ${host}`;
}
