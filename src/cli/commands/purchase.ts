import { InvalidArgumentError, Option, type Command } from 'commander';
import type { PurchaseRequest } from '../../model/plans.js';
import { reporting } from '../support/command.js';
import { nonEmpty, pairs, several, wholeNumber } from '../support/flag-values.js';
import { addReadCommand } from '../support/reading.js';
import { addTimeLimit, withSearch, type SearchFlags } from '../support/searching.js';
import { EXIT, show } from '../support/terminal.js';

interface Flags extends SearchFlags {
  like?: string;
  model?: string;
  file?: string;
  aggregate?: string[];
  survive?: string;
  perDomain?: number;
}

type Demand = PurchaseRequest['demand'];

export function registerPurchase(program: Command): void {
  const command = addReadCommand(program, 'purchase', {
    description: 'count the hosts to buy for a demand, and show what runs out first',
    examples: [
      'billet purchase m1.large=300 m1.small=500 --like shared-a1',
      'billet purchase --file demand.yaml --model host.yaml --survive rack',
    ],
  })
    .argument('[demand...]', 'FLAVOR=COUNT: the guests to come', demandOf)
    .option('--file <file>', 'more of them, as {demand: [{request, count}]} in YAML or JSON', nonEmpty)
    .addOption(
      new Option('--like <host>', 'buy hosts like this one of the fleet')
        .argParser(nonEmpty)
        .conflicts('model'),
    )
    .option('--model <file>', 'or like the one host in this fleet file', nonEmpty)
    .option('--aggregate <name>', 'an aggregate for them to join; repeat for more', several)
    .option('--survive <domain>', "and survive losing any one: host, zone, or a label's key", nonEmpty)
    .option('--per-domain <n>', 'new hosts to each value of that label; 20 by default', wholeNumber(1));
  addTimeLimit(command).action(reporting(purchase));
}

function demandOf(text: string, earlier: Demand = []): Demand {
  if (!text.includes('=')) throw new InvalidArgumentError('Use FLAVOR=COUNT.');
  const [flavor, count] = [...pairs(text)][0]!;
  return [...earlier, { request: { flavor }, count: wholeNumber(1)(count) }];
}

async function purchase(given: Demand, flags: Flags, command: Command): Promise<void> {
  const { like, file, aggregate: aggregates, survive, perDomain: per_domain } = flags;
  if ((like ?? flags.model) === undefined)
    command.error('error: say which host to buy, with --like or --model');
  if (given.length === 0 && (file ?? survive) === undefined)
    command.error('error: give a demand, as FLAVOR=COUNT or with --file, or give --survive');
  const { readDemand, readOneHost } = await import('../../formats/call-files.js');
  const { describePurchase } = await import('../views/purchase.js');
  const demand = [...given, ...(file === undefined ? [] : await readDemand(file))];
  const args = { demand, model: like ?? (await readOneHost(flags.model!)), aggregates, survive, per_domain };
  await withSearch(flags, async (caller, search) => {
    const result = await search((controls) => caller.call('purchase', { ...args, ...controls }));
    show(result, flags, () => describePurchase(args, result));
    if (result.at_risk.length > 0 || result.unplaced.some(Boolean)) process.exitCode = EXIT.refused;
  });
}
