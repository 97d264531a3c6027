import { exactCacheLabel } from '../../fleet/annotations.js';
import { deepFreeze, jsonOf } from '../../fleet/dictionary.js';
import type { FleetState } from '../../fleet/state.js';
import { dataAffinity, type DataAffinity } from '../../model/data-affinity.js';
import { notFound } from '../../model/errors.js';
import { datasetKey, type Dataset } from '../../model/fleet.js';
import type { Policy } from '../../model/policy.js';
import type { DatasetUse } from '../../model/request.js';

/** Equal terms have one `serial`, which stands for them in a class's key. */
export interface KnownTerms {
  readonly data: DataAffinity;
  readonly serial: number;
}

/** The node affinity that datasets stand for. Deriving it reads every cache's labels, so it is kept. */
export class DatasetTerms {
  private readonly byUses = new Map<
    string,
    KnownTerms & { datasets: Dataset[]; relabellings: number; edits: number }
  >();
  private readonly serials = new Map<string, number>();

  constructor(
    private readonly state: FleetState,
    private readonly policy: Policy,
    private readonly spend: (bytes: number) => void,
  ) {}

  of(uses: readonly DatasetUse[]): KnownTerms {
    const { relabellings } = this.state.hosts;
    const edits = this.state.edits.datasets;
    const key = jsonOf(uses);
    const known = this.byUses.get(key);
    if (known?.relabellings === relabellings && known.edits === edits) return known;
    const datasets = uses.map((use, at) => {
      const dataset = this.state.get('datasets', datasetKey(use));
      if (dataset === undefined) throw notFound(`datasets[${at}]`, 'dataset', datasetKey(use));
      return dataset;
    });
    if (known?.relabellings === relabellings && known.datasets.every((each, at) => each === datasets[at]))
      return Object.assign(known, { edits });

    const data = deepFreeze(this.derive(uses, datasets));
    const text = JSON.stringify(data);
    if (!known || !this.serials.has(text)) this.spend(4 * (key.length + text.length));
    if (!this.serials.has(text)) this.serials.set(text, this.serials.size);
    const terms = { data, serial: this.serials.get(text)!, datasets, relabellings, edits };
    this.byUses.set(key, terms);
    return terms;
  }

  private derive(uses: readonly DatasetUse[], datasets: Dataset[]): DataAffinity {
    const { hosts } = this.state;
    const required = new Set(datasets.filter((_, at) => uses[at]!.required));
    const sites = [...new Set(datasets)].map((dataset) => ({
      cacheLabel: exactCacheLabel(dataset),
      required: required.has(dataset),
      cacheNodes: dataset
        .cached_on!.flatMap((name) => hosts.named(name))
        .map((row) => hosts.table.document('labels', row) ?? {}),
    }));
    return dataAffinity(sites, this.policy.locality_tiers);
  }
}
