import type { Purchase, PurchaseRequest } from '../../model/plans.js';
import { paragraphs, table } from './table.js';
import { counted, describeIds, figure } from './words.js';

export function describePurchase({ demand, survive }: PurchaseRequest, result: Purchase): string[] {
  const { hosts, runs_out, unplaced, at_risk, timed_out } = result;
  const flavorOf = (at: number) => {
    const { flavor } = demand[at]!.request;
    return typeof flavor === 'string' ? flavor : (flavor.name ?? `request ${at + 1}`);
  };
  const isMet = at_risk.length === 0 && !unplaced.some(Boolean);
  const purchase = hosts === 0 ? 'Buy nothing' : `Buy ${counted(hosts, 'host')}`;
  const outcome = [
    ...(demand.length > 0 ? ['the demand fits'] : []),
    ...(survive === undefined ? [] : [`any one ${survive} may fail`]),
  ];
  const verdict = isMet
    ? `${purchase}: ${outcome.join(', and ')}.`
    : `${purchase}. More of this model would not help with the rest.`;
  const total = demand.reduce((sum, { count }) => sum + count, 0);
  return paragraphs(
    [timed_out ? `The search had come to ${counted(hosts, 'host')}, and was not finished.` : verdict],
    runs_out
      ? [
          `As the fleet is, ${runs_out.name.replace(/^resources:/, '')} runs out first: ` +
            `for ${flavorOf(runs_out.demand)}, after ${figure(runs_out.after)} of ${counted(total, 'guest')}.`,
        ]
      : [],
    table(
      [...unplaced.keys()].filter((at) => unplaced[at]! > 0),
      [
        { title: 'DEMAND', cell: flavorOf },
        { title: 'STILL UNPLACED', cell: (at) => figure(unplaced[at]!), isFigure: true },
      ],
    ),
    at_risk.length > 0 ? [`Guests would still be stranded by losing ${describeIds(at_risk)}.`] : [],
  );
}
