// `billet import --copy-placement`.
import { copyPlacement } from '../../../openstack/placement-copy/copy.js';
import { withCloud } from '../../support/cloud.js';
import { print, printJson } from '../../support/terminal.js';
import { counted, figure, nounOf } from '../../views/words.js';

export async function runCopy(
  cloudName: string,
  target: string,
  { fromPlacement, force, json }: { fromPlacement?: string; force?: boolean; json?: boolean },
): Promise<void> {
  const counts = await withCloud(cloudName, (cloud) =>
    copyPlacement(cloud.placementAt(fromPlacement), cloud.placementAt(target), force),
  );
  if (json) return printJson(counts);
  print(
    Object.entries(counts).map(
      ([kind, { total, written, deleted }]) =>
        `${counted(total, nounOf(kind))}: ${figure(written)} written, ${figure(deleted)} deleted`,
    ),
  );
}
