import { invalid } from '../../../model/errors.js';
import { checkStore, readStore, StoreError } from '../../../store/index.js';
import { hideSecrets } from '../../support/store-flags.js';
import { fail, show } from '../../support/terminal.js';
import { describeCounts } from '../../views/words.js';

export async function checkStoreAt(location: string, flags: { json?: boolean }): Promise<void> {
  const { faults, ...found } = await reportOn(location);
  const errors = faults.map((fault) => invalid('', hideSecrets(fault), 'bad_store').body);
  show({ ...found, errors }, flags, () => {
    if (!('contents' in found)) return [];
    const { revision, ...counts } = found.contents;
    const verdict = errors.length === 0 ? 'no damage' : 'all claims are whole';
    return [`${found.store}: ${verdict}; ${describeCounts(counts)}, as of revision ${revision}`];
  });
  for (const error of errors) fail(error);
}

async function reportOn(location: string) {
  try {
    const store = await readStore(location, { asDaemonWould: true });
    return await checkStore(store).finally(() => store.close());
  } catch (error) {
    if (error instanceof StoreError) return { faults: [error.message] };
    throw error;
  }
}
