import type { Command } from 'commander';
import { addClientCommand, type ClientFlags } from '../support/command.js';
import { keyChanges, type KeyChanges } from '../support/flag-values.js';
import { acting, addNoun } from './objects/nouns.js';

const kind = 'hosts';

export function registerHost(program: Command): void {
  const host = addNoun(program, kind, {
    description: 'show, disable, label and remove hosts',
    examples: ['billet host list --selector rack=a1', 'billet host show pinned-a1'],
    sample: 'pinned-a1',
    shows: "a host's NUMA nodes, who is pinned where, and its isolcpus= line",
  });

  addClientCommand(host, 'disable', {
    description: 'place no more guests on a host; those that it has stay',
    examples: ["billet host disable shared-a1 --reason 'new disks'"],
  })
    .argument('<host>')
    .option('--reason <text>', 'why, for whoever looks next')
    .action(
      acting(({ patch }, name: string, flags: ClientFlags & { reason?: string }) =>
        patch({ kind, name, enabled: false, disabled_reason: flags.reason }, flags),
      ),
    );

  addClientCommand(host, 'enable', {
    description: 'place guests on a host again',
    examples: ['billet host enable shared-a1'],
  })
    .argument('<host>')
    .action(
      acting(({ patch }, name: string, flags: ClientFlags) => patch({ kind, name, enabled: true }, flags)),
    );

  addClientCommand(host, 'label', {
    description: "set or remove a host's labels",
    examples: ['billet host label shared-a1 rack=a3 row=2'],
  })
    .argument('<host>')
    .argument('<key=value...>', 'a key alone removes it', keyChanges)
    .action(
      acting(({ setKeys }, name: string, changes: KeyChanges, flags: ClientFlags) =>
        setKeys(kind, name, changes, flags),
      ),
    );
}
