import type { Preference, ProfileWeigher, Sparse } from '../../weighers/weigher.js';
import type { Survey } from '../scans/survey.js';
import type { Hosts } from '../../fleet/hosts.js';

const summaries = new WeakMap<Survey, { edition: number; hosts: number; sparse: Sparse }>();

/** A weigher's surveyed values as a preference; undefined if they can add nothing to any host's weight. */
export function surveyedPreference(
  weigher: ProfileWeigher,
  survey: Survey,
  hosts: Hosts,
): Preference | undefined {
  const values = survey.answers as Float64Array;
  const raw = (row: number) => values[row]!;
  // Values that follow usage change with every claim, so a summary would never be used twice.
  if (weigher.reads === 'usage') return { weigher, raw };

  let summary = summaries.get(survey);
  // A host that joins with the value 0 changes no answer, since its empty row had that too.
  if (summary?.edition !== survey.edition || summary.hosts !== hosts.joined) {
    summary = { edition: survey.edition, hosts: hosts.joined, sparse: summarise(values, hosts.inOrder()) };
    summaries.set(survey, summary);
  }
  const { sparse } = summary;
  const isFlat = sparse.count === 0 && (weigher.scale === 'range' || sparse.usual === 0);
  return isFlat ? undefined : { weigher, raw, sparse };
}

function summarise(values: Float64Array, rows: readonly number[]): Sparse {
  // A majority vote: it finds the usual value if there is one, and any value will do if there is not.
  let usual = 0;
  let lead = 0;
  let least = Infinity;
  let most = -Infinity;
  for (const row of rows) {
    const value = values[row]!;
    if (lead === 0) usual = value;
    lead += value === usual ? 1 : -1;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  const exceptions = rows.filter((row) => values[row] !== usual);
  return { usual, exceptions: () => exceptions, count: exceptions.length, least, most };
}
