export type Labels = Readonly<Record<string, string>>;

export interface CachedDataset {
  readonly name: string;
  readonly cacheLabel: string;
  /** The labels of each node that caches it. */
  readonly cacheNodes: readonly Labels[];
}

/** A dataset that refers to another, which does not exist. */
export interface BrokenReference {
  /** The other, as NAMESPACE/NAME. */
  readonly target: string;
}

/** What a claim stands for. An `ordinary` claim is no dataset; a `missing` one may yet become one. */
export type Finding = CachedDataset | BrokenReference | 'ordinary' | 'missing';

/** Where the webhook learns of datasets. */
export interface DatasetSource {
  readonly ready: boolean;
  /** One finding for each claim, in order. Throws a `BilletError` if it cannot tell. */
  find(namespace: string, claims: readonly string[]): Promise<Finding[]>;
  close(): Promise<void>;
}
