export type Labels = Readonly<Record<string, string>>;

export interface CachedDataset {
  readonly name: string;
  readonly cacheLabel: string;
  /** The labels of each node that caches it. */
  readonly cacheNodes: readonly Labels[];
}

/** What a claim stands for. An `ordinary` claim is no dataset; a `missing` one may yet become one. */
export type Finding = CachedDataset | 'ordinary' | 'missing';

/** Where the webhook learns of datasets. */
export interface DatasetSource {
  readonly ready: boolean;
  /** One finding for each claim, in order. Throws a `BilletError` if it cannot tell. */
  find(namespace: string, claims: readonly string[]): Promise<Finding[]>;
  close(): Promise<void>;
}
