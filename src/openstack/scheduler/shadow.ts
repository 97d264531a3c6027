// Shadow mode: Nova has decided, and billet says what it would have done. Then it records what Nova did, so that
// the next comparison need not wait for the mirror.
import type { NovaIncident, Verdict } from '../../model/nova.js';
import { own } from '../../model/values.js';
import type { HostVerdict } from '../../model/results.js';
import type { Books } from './books.js';
import type { Placed, Report } from './messages.js';
import { isOfRequest, refusalIn, Scheduling } from './scheduling.js';

/** Nova adds its weighers' scores in another order. */
const TIE = 1e-6;

export type Comparison = Omit<NovaIncident, 'at' | 'flavor'> & { kind: Verdict };

/** billet's host or, with none, its reason. */
interface Answer {
  host?: string;
  words?: string;
}

export async function compare(books: Books, report: Report): Promise<Comparison[]> {
  const { instances, placed } = report;
  const scheduling = await Scheduling.open(books, report);
  const comparisons: Comparison[] = [];
  try {
    await scheduling.prepare();
    if (placed.length === 0) return [againstRefusal(instances[0]!, await rehearse(scheduling))];
    // One by one, since each instance is weighed with those before it as builds in flight.
    for (const each of placed.filter(({ weights }) => weights)) {
      const answer = await (scheduling.mover ? rehearse(scheduling) : explain(books, scheduling, each.node));
      comparisons.push(against(each, answer));
      await scheduling.follow([each]);
    }
    const uncompared = placed.filter(({ weights }) => !weights);
    if (uncompared.length > 0) await scheduling.follow(uncompared);
  } catch (error) {
    if (!isOfRequest(error)) throw error;
    const { instance = instances[0]!, node } = placed[comparisons.length] ?? placed.at(-1) ?? {};
    comparisons.push({ kind: 'error', instance, nova: node, why: error.message });
  }
  // Nova reports its own builds in flight with the next request. As holds they would count twice.
  if (!scheduling.mover) await books.call('confirm', { instances });
  return comparisons;
}

function rehearse(scheduling: Scheduling): Promise<Answer> {
  return scheduling.choose({ dry_run: true }).then(
    ([first]) => ({ host: first!.host }),
    (error) => ({ words: refusalIn(error) }),
  );
}

/** Unlike a dry run, it leaves nothing to chance and says what it thinks of Nova's host. */
async function explain(books: Books, { guest, directions }: Scheduling, novas: string): Promise<Answer> {
  const request = { ...guest, ...directions };
  const { hosts, host } = await books.call('explain', { request, limit: 1, host: novas });
  return { host: hosts[0]?.host, words: opinionOf(host!) };
}

function opinionOf(verdict: HostVerdict): string {
  if (verdict.verdict === 'stopped')
    return `To billet, Nova's host ${verdict.lacks.map(({ message }) => message).join(', and ')}.`;
  const gains = verdict.winner.weighers.map(({ name, raw, score }, at) => {
    const theirs = verdict.weighers[at]!;
    return { gain: score - theirs.score, words: `${name} (${raw} against ${theirs.raw})` };
  });
  const [most] = gains.sort((a, b) => b.gain - a.gain);
  return verdict.verdict === 'outweighed'
    ? `billet prefers its own most by ${most!.words}.`
    : 'To billet they tie.';
}

function against({ instance, node, weights = {} }: Placed, { host, words = '' }: Answer): Comparison {
  const both = { instance, nova: node, billet: host };
  if (host === undefined) return { kind: 'billet_refused', ...both, why: words };
  const weight = own(weights, host);
  if (weight === undefined)
    return { kind: 'not_candidate', ...both, why: `Nova did not weigh billet's host. ${words}`.trim() };
  const lead = Object.values(weights).reduce((a, b) => Math.max(a, b)) - weight;
  if (lead <= TIE) return { kind: 'agreed', ...both, why: '' };
  const why = `Nova weighs billet's host ${Number(lead.toPrecision(3))} below its best. ${words}`.trim();
  return { kind: 'outweighed', ...both, why };
}

function againstRefusal(instance: string, { host }: Answer): Comparison {
  if (host === undefined) return { kind: 'agreed', instance, why: '' };
  return { kind: 'nova_refused', instance, billet: host, why: "Nova's log says what stopped it." };
}
