import type { Hosts } from '../../fleet/hosts.js';
import { MOST_IN_FRINGE, type Fringe, type Preference, type ProfileWeigher } from '../../weighers/weigher.js';
import type { Survey } from '../scans/survey.js';

/** A survey's values over the whole fleet. */
interface Summary {
  readonly edition: number;
  readonly joined: number;
  readonly usual: number;
  readonly exceptions: readonly number[];
  readonly bottom: Fringe;
  readonly top: Fringe;
}

const summaries = new WeakMap<Survey, Summary>();

/** A weigher's surveyed values, as one class of requests sees them. */
export class SurveyedPreference {
  private last: { summary: Summary; edition: number; preference: Preference | undefined } | undefined;

  constructor(
    readonly weigher: ProfileWeigher,
    readonly survey: Survey,
    private readonly hosts: Hosts,
  ) {}

  /** Undefined if it can add nothing to an eligible host's weight. `edition` rises when those hosts change. */
  among(eligible: () => readonly number[], edition: number): Preference | undefined {
    const { weigher } = this;
    const values = this.survey.answers as Float64Array;
    const raw = (row: number) => values[row]!;
    // Values that follow usage change with every claim, so a summary would never be used twice.
    if (weigher.reads === 'usage') return { weigher, raw };

    const summary = this.summary(values);
    if (this.last?.summary === summary && this.last.edition === edition) return this.last.preference;
    const { usual, exceptions, bottom, top } = summary;
    let [least, most] = exceptions.length === 0 ? [usual, usual] : [Infinity, -Infinity];
    for (const row of exceptions.length === 0 ? [] : eligible()) {
      least = Math.min(least, values[row]!);
      most = Math.max(most, values[row]!);
    }
    const isFlat = most <= (weigher.scale === 'range' ? least : 0);
    // A plug-in might answer differently when it is asked again.
    const lasting = weigher.plugin ? undefined : values;
    const sparse = { usual, least, most, bottom, top, exceptions: () => exceptions, values: lasting };
    this.last = { summary, edition, preference: isFlat ? undefined : { weigher, raw, sparse } };
    return this.last.preference;
  }

  private summary(values: Float64Array): Summary {
    const { survey, hosts } = this;
    const known = summaries.get(survey);
    // A host that joins with the value 0 changes no answer, since its empty row had that too.
    if (known?.edition === survey.edition && known.joined === hosts.joined) return known;

    const rows = hosts.inOrder();
    const usual = majority(values, rows);
    const exceptions = rows.filter((row) => values[row] !== usual).sort((a, b) => values[a]! - values[b]!);
    const bottom = fringeOf(
      exceptions.filter((row) => values[row]! < usual),
      values,
      usual,
    );
    const top = fringeOf(exceptions.filter((row) => values[row]! > usual).reverse(), values, usual);
    const summary = { edition: survey.edition, joined: hosts.joined, usual, exceptions, bottom, top };
    summaries.set(survey, summary);
    return summary;
  }
}

/** Finds the value that most hosts have, if there is one. Any value will do if there is not. */
function majority(values: Float64Array, rows: readonly number[]): number {
  let usual = 0;
  let lead = 0;
  for (const row of rows) {
    if (lead === 0) usual = values[row]!;
    lead += values[row] === usual ? 1 : -1;
  }
  return usual;
}

function fringeOf(furthestFirst: number[], values: Float64Array, usual: number): Fringe {
  if (furthestFirst.length <= MOST_IN_FRINGE) return { rows: furthestFirst, rest: usual };
  const rest = values[furthestFirst[MOST_IN_FRINGE]!]!;
  return { rows: furthestFirst.slice(0, MOST_IN_FRINGE).filter((row) => values[row] !== rest), rest };
}
