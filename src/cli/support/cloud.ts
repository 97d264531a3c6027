import { SYNCED } from '../../model/sync.js';
import { Cloud } from '../../openstack/cloud.js';
import { Mirror, type CloudReading } from '../../openstack/mirror.js';
import { describeIds } from '../views/words.js';
import type { Caller } from './caller.js';
import { CloudFeed } from './cloud-feed.js';
import { subjectOf } from './sync.js';
import { warn } from './terminal.js';

export async function withCloud<T>(
  name: string,
  use: (cloud: Cloud) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const cloud = await Cloud.open(name, { signal });
  try {
    return await use(cloud);
  } finally {
    cloud.close();
  }
}

export const readCloud = (name: string): Promise<CloudReading> =>
  withCloud(name, (cloud) => new Mirror(cloud).read());

/** Lays a cloud over what an engine has from files, which may add hosts, labels and NUMA layouts. */
export async function addCloud(engine: Caller, name: string): Promise<void> {
  const reading = await readCloud(name);
  const { errors } = await new CloudFeed().send(engine, reading, { partial: [...SYNCED] });
  warn(errors.map((failure) => `${subjectOf(failure)}: ${failure.error.message}`));
  const { findings } = await engine.call('audit', { source: name });
  const bare = findings.filter(({ kind }) => kind === 'unknown_layout');
  if (bare.length > 0) warn([`${describeIds(bare.map(({ host }) => host!))}: ${bare[0]!.message}`]);
}
