import { conflict, invalid, notFound, quote, within } from '../../model/errors.js';
import type { Purchase, PurchaseRequest } from '../../model/plans.js';
import { compact } from '../../model/values.js';
import type { Model } from '../../planner/purchase.js';
import type { Work } from '../../scheduler/work.js';
import type { Core, Workers } from '../core.js';
import { NORMAL_FORMS } from '../edits/normal-forms.js';
import { checkDomain, rowCalled } from '../host-choice.js';
import { search } from '../search.js';
import { candidatesAbout } from './explain.js';

export function purchase(core: Core, args: PurchaseRequest, { planRunner }: Workers): Work<Purchase> {
  if (args.per_domain !== undefined && [undefined, 'host', 'zone'].includes(args.survive))
    throw invalid('per_domain', "per_domain goes only with a label's key to survive, such as rack");
  return search(core, planRunner, () => {
    args.demand.forEach(({ request }, at) => within(`demand[${at}]`, () => candidatesAbout(core, request)));
    if (args.survive !== undefined) checkDomain(core, args.survive, core.hosts.inOrder(), 'survive');
    return { op: 'purchase', args, model: modelOf(core, args) } as const;
  });
}

/** A host that is named lends its hardware, child providers, traits, labels and aggregates, but not its identity or its troubles. */
function modelOf(core: Core, { model, aggregates: given }: PurchaseRequest): Model {
  const row = typeof model === 'string' ? rowCalled(core, model, 'model') : undefined;
  const like = typeof model === 'string' ? core.hosts.record(row!).value : model;
  const aggregates = [
    ...new Set(given ?? (row === undefined ? [] : core.hosts.table.membership(row).aggregates)),
  ];
  const zones = aggregates.flatMap((name, at) => {
    const aggregate = core.state.get('aggregates', name);
    if (aggregate === undefined) throw notFound(`aggregates[${at}]`, 'aggregate', name);
    return aggregate.availability_zone ?? [];
  });
  const other = zones.find((zone) => zone !== zones[0]);
  if (other !== undefined)
    throw conflict(
      'two_zones',
      `a host cannot be in both ${quote(zones[0]!)} and ${quote(other)}`,
      'aggregates',
    );

  const own = { uuid: undefined, service: undefined, stats: undefined, disabled_reason: undefined };
  const fresh = compact({ ...like, ...own, enabled: true, up: true, forced_down: undefined });
  const below = row === undefined ? [] : core.state.providers.descendantsOf(like.name);
  const providers = below.map(({ object }) => compact({ ...object, uuid: undefined }));
  return { host: within('model', () => NORMAL_FORMS.hosts(fresh)), providers, aggregates };
}
