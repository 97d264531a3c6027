import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { show } from '../support/terminal.js';

export function registerFindings(program: Command): void {
  addClientCommand(program, 'findings', {
    description: 'show what the last sync found amiss, and when it ran',
    examples: ['billet findings'],
  }).action(reporting(findings));
}

async function findings(flags: ClientFlags): Promise<void> {
  const { describeFindings } = await import('../views/drift.js');
  const { counted, figure } = await import('../views/words.js');
  show(await withClient(flags, (client) => client.findings()), flags, ({ report }) => {
    if (!report) return ['There has been no sync since this daemon began to lead.'];
    const count = Object.values(report.counts).reduce((sum, each) => sum + each);
    const age = figure(Math.round(report.age_ms / 1000));
    const head = `Synced with ${report.source} ${age} s ago: ${counted(count, 'finding')}.`;
    return [head, ...describeFindings(report.findings, Infinity)];
  });
}
