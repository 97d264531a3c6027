import type { Command } from 'commander';
import { addClientCommand, reporting, withClient, type ClientFlags } from '../support/command.js';
import { show } from '../support/terminal.js';

export function registerStatus(program: Command): void {
  addClientCommand(program, 'status', {
    description: "show a daemon's version, role and revision",
    examples: [
      'billet status',
      'billet status --url wss://billet.example:7878 --token-file read.token --json',
    ],
  }).action(reporting(status));
}

async function status(flags: ClientFlags): Promise<void> {
  const { result, revision } = await withClient(flags, (client) => client.exchange('hello'));
  show({ ...result, revision }, flags, ({ version, protocol, role, leader }) => [
    `billet ${version}, protocol ${protocol}: ${role === 'leader' ? 'the' : 'a'} ${role}, at revision ${revision}.`,
    ...(role === 'follower' ? [leader ? `The leader is at ${leader}.` : 'It knows of no leader.'] : []),
  ]);
}
