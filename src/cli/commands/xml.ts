import { Option, type Command } from 'commander';
import type { DomainOptions } from '../../formats/libvirt.js';
import type { Caller } from '../support/caller.js';
import { addCommand, addConnectionFlags, reporting } from '../support/command.js';
import { addReadFlags, withReader, type ReadFlags } from '../support/reading.js';
import { print, UNPRINTABLE } from '../support/terminal.js';

interface Flags extends ReadFlags {
  side: 'source' | 'destination';
  name?: string;
}

export function registerXml(program: Command): void {
  const command = addCommand(program, 'xml', {
    description: "print a guest's claim as a libvirt domain",
    examples: ['billet xml db-1 > db-1.xml', 'billet xml db-1 --side destination'],
  });
  addReadFlags(addConnectionFlags(command))
    .argument('<instance>', "the guest's id")
    .addOption(
      new Option('--side <side>', 'which claim of a moving guest')
        .choices(['source', 'destination'])
        .default('source'),
    )
    .option('--name <name>', "the domain's name, in place of the id")
    .action(reporting(xml));
}

async function xml(instance: string, flags: Flags): Promise<void> {
  const { side, name } = flags;
  const { renderDomain } = await import('../../formats/libvirt.js');
  const { notFound } = await import('../../model/errors.js');
  const domain = await withReader(flags, async (caller) => {
    const [guest] = (await caller.call('allocations', { instances: [instance] })).allocations;
    if (!guest) throw notFound('', 'instance', instance);
    const { host } = side === 'destination' && guest.move ? guest.move.placement : guest;
    return renderDomain(guest, { side, name, ...(await optionsFor(caller, host)) });
  });
  print(
    domain
      .trimEnd()
      .split('\n')
      .map((line) => line.replace(UNPRINTABLE, asReference)),
  );
}

/** A name may hold marks of direction, which XML must escape in its own way. */
const asReference = (character: string) => `&#${character.charCodeAt(0)};`;

/** What a domain needs to know of its host. */
async function optionsFor(caller: Caller, name: string): Promise<DomainOptions> {
  const [host] = await (await import('../support/caller.js')).listAll(caller, 'hosts', { names: [name] });
  const { formatCpuset, parseCpuset } = await import('../../model/cpuset.js');
  const arch = host?.cpu_info?.arch;
  return {
    sharedCpus: formatCpuset((host?.numa ?? []).flatMap(({ shared_cpus = '' }) => parseCpuset(shared_cpus))),
    arch: typeof arch === 'string' ? arch : undefined,
  };
}
