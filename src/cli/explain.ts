import type { Command } from 'commander';
import type { Question } from '../model/request.js';
import { addClientCommand, reporting, withClient, type ClientFlags } from './command.js';
import { wholeNumber } from './flag-values.js';
import { addRequestFlags, termsOf, type RequestFlags } from './request-flags.js';
import { EXIT, show, warn } from './terminal.js';

interface Flags extends ClientFlags, RequestFlags {
  limit: number;
}

export function registerExplain(program: Command): void {
  const command = addClientCommand(program, 'explain', {
    description: 'show where one more guest would go and why, or why nowhere',
    examples: [
      'billet explain --flavor m1.pinned --zone zone-a',
      'billet explain --vcpus 96 --ram 524288 --limit 5',
      'billet explain --file request.yaml',
    ],
  });
  addRequestFlags(command)
    .option('--limit <n>', 'how many best hosts, or nearest misses, to show', wholeNumber(0), 3)
    .action(reporting(explain));
}

async function explain(flags: Flags, command: Command): Promise<void> {
  const request = await questionOf(flags, command);
  const explanation = await withClient(flags, (client) => client.explain({ request, limit: flags.limit }));
  const { describeExplanation } = await import('./views/explanation.js');
  show(explanation, flags, describeExplanation);
  warn(explanation.warnings);
  if (explanation.passed === 0) process.exitCode = EXIT.refused;
}

async function questionOf(flags: Flags, command: Command): Promise<Question> {
  if (flags.file === undefined) return termsOf(flags, command);
  const questions = await (await import('../formats/request-file.js')).readQuestions(flags.file);
  if (questions.length > 1)
    command.error(`error: explain takes one request, and the file has ${questions.length}`);
  return questions[0]!;
}
