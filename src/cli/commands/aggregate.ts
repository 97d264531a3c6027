import type { Command } from 'commander';
import { addClientCommand, type ClientFlags } from '../support/command.js';
import { keyChanges, type KeyChanges } from '../support/flag-values.js';
import { acting, addNoun } from './objects/nouns.js';

const kind = 'aggregates';

export function registerAggregate(program: Command): void {
  const aggregate = addNoun(program, kind, {
    description: 'group hosts, and give the groups zones and metadata',
    examples: [
      'billet aggregate create fast',
      'billet aggregate set-metadata fast ssd=true',
      'billet aggregate add-host fast shared-a1',
    ],
    sample: 'pinned',
    shows: "an aggregate's hosts, metadata and use",
  });
  const add = (name: string, description: string, example: string) =>
    addClientCommand(aggregate, name, {
      description,
      examples: [`billet aggregate ${name} ${example}`],
    }).argument('<aggregate>');

  add('create', 'add an empty aggregate', 'room-3 zone-c')
    .argument('[zone]', 'the availability zone of its hosts')
    .action(
      acting(({ create }, name: string, zone: string | undefined, flags: ClientFlags) =>
        create(kind, { name, availability_zone: zone }, flags),
      ),
    );

  add('set-metadata', "set or remove an aggregate's metadata", 'fast ssd=true pinned=false')
    .argument('<key=value...>', 'a key alone removes it', keyChanges)
    .action(
      acting(({ setKeys }, name: string, changes: KeyChanges, flags: ClientFlags) =>
        setKeys(kind, name, changes, flags),
      ),
    );

  add('add-host', 'put hosts in an aggregate', 'fast shared-a1 shared-a2')
    .argument('<hosts...>')
    .action(
      acting(({ patch }, name: string, hosts: string[], flags: ClientFlags) =>
        patch({ kind, name, add_hosts: hosts }, flags),
      ),
    );

  add('remove-host', 'take hosts out of an aggregate', 'fast shared-a2')
    .argument('<hosts...>')
    .action(
      acting(({ removeHosts }, name: string, hosts: string[], flags: ClientFlags) =>
        removeHosts(name, hosts, flags),
      ),
    );
}
