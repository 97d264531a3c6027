import { join } from 'shlex';
import type { PlannedMove } from '../../model/calls.js';
import { invalid, quote } from '../../model/errors.js';
import { listAll, type Caller } from './caller.js';
import { printable } from './terminal.js';

/** The first version of Nova's API in which both kinds of migration take a host, and check it. */
const MICROVERSION = '2.56';

/** Lines for a POSIX shell. A host follows `=` and a server `--`, so that neither can be read as an option. */
export async function migrateCommands(
  caller: Caller,
  moves: readonly PlannedMove[],
  migration: 'live' | 'cold',
): Promise<string[]> {
  const hosts = await listAll(caller, 'hosts', { names: [...new Set(moves.map(({ to }) => to))] });
  // Nova knows a destination by its compute service.
  const services = new Map(hosts.map(({ name, service }) => [name, service]));
  const manner = [
    `--os-compute-api-version=${MICROVERSION}`,
    ...(migration === 'live' ? ['--live-migration'] : []),
    '--wait',
  ];
  return moves.map(({ instance, to }) =>
    join([
      'openstack',
      'server',
      'migrate',
      ...manner,
      `--host=${plain(services.get(to) ?? to)}`,
      '--',
      plain(instance),
    ]),
  );
}

/** Printed with its escapes, such a name would be another name to the shell. */
function plain(name: string): string {
  if (printable(name) === name) return name;
  throw invalid('', `${quote(name)} has a control character, so it cannot go in a command; use --json`);
}
