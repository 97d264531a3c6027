// Why the best host is the best, in words.
import type { Explanation, WeigherScore } from '../../model/results.js';
import type { Result } from '../../model/ops.js';
import { figure, listed } from '../words.js';
import { measureOf } from './weighers.js';

export type Policy = NonNullable<Result<'hello'>['policy']>;
type Ranked = Explanation['hosts'][number];
/** Text, or a host to link to. */
type Words = (string | { readonly host: string })[];

/** The scheduler takes weights this close to the highest as equal. */
const TIE = 1e-9;
const MOST_REASONS = 3;

const brief = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const exact = new Intl.NumberFormat('en', { maximumFractionDigits: 9 });

/** The hosts that share the best weight, of those that the daemon gave. */
function tiedHosts(hosts: readonly Ranked[]): Ranked[] {
  const highest = Math.max(...hosts.map(({ weight }) => weight));
  return hosts.filter(({ weight }) => highest - weight <= TIE);
}

/** For an explanation in which some host passed. Each sentence starts with a space. */
export function whyBest({ hosts, passed }: Explanation, policy: Policy | undefined): Words {
  const best = hosts[0]!;
  if (passed === 1) {
    const unweighed = ' With no other to compare it with, every weigher scores 0.';
    return [' ', best, ' wins as the only host that fits.', best.weight === 0 ? unweighed : ''];
  }
  const tied = tiedHosts(hosts);
  const next = hosts.find((host) => !tied.includes(host));
  const subset = Math.min(passed, policy?.host_subset_size ?? 1);
  return [
    ...(tied.length > 1 ? tie(tied, next === undefined && passed > tied.length, policy) : []),
    ...(next ? lead(best, next) : []),
    subset > 1 ? ` A placement is drawn at random from the best ${figure(subset)} (host_subset_size).` : '',
  ];
}

function tie(tied: readonly Ranked[], mayBeMore: boolean, policy: Policy | undefined): Words {
  const count = ` ${mayBeMore ? 'At least ' : ''}${figure(tied.length)} hosts tie`;
  if (policy?.shuffle_best_same_weighed_hosts) {
    return [`${count}, and a placement is drawn from them at random (shuffle_best_same_weighed_hosts).`];
  }
  const outcome = (policy?.host_subset_size ?? 1) > 1 ? 'leads' : 'wins';
  return [`${count}, and `, tied[0]!, ` ${outcome} because it was registered first.`];
}

function lead(best: Ranked, next: Ranked): Words {
  const differences = best.weighers
    .map((ours) => {
      const theirs = next.weighers.find(({ name }) => name === ours.name)!;
      return { gain: ours.score - theirs.score, words: difference(ours, theirs) };
    })
    .sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain));
  const [gains, losses] = [1, -1].map((sign) =>
    listed(
      differences
        .filter(({ gain }) => Math.sign(gain) === sign)
        .slice(0, MOST_REASONS)
        .map(({ words }) => words),
    ),
  );
  const margin = brief.format(best.weight - next.weight);
  const despite = losses ? `, although it has ${losses}` : '';
  return [' ', best, ` scores ${margin} more than `, next, ` because it has ${gains}${despite}.`];
}

function difference(ours: WeigherScore, theirs: WeigherScore): string {
  const { noun, write, compare } = measureOf(ours.name);
  if (ours.multiplier !== theirs.multiplier) {
    const scaled = ({ raw, multiplier }: WeigherScore) => `${write(raw)} × ${exact.format(multiplier)}`;
    return `another multiplier for ${noun}, set by an aggregate (${scaled(ours)} against ${scaled(theirs)})`;
  }
  const [our, their] = [write(ours.raw), write(theirs.raw)];
  // Rounded figures can look equal.
  const values = our === their ? `by ${write(Math.abs(ours.raw - theirs.raw))}` : `${our} against ${their}`;
  return `${compare(ours.raw > theirs.raw)} (${values})`;
}
