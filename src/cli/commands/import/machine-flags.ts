import { Option, type Command } from 'commander';
import { MOST_THREADS_PER_CORE } from '../../../model/limits.js';
import { nonEmpty, wholeNumber } from '../../support/flag-values.js';

const LARGEST_SIZE = 2 ** 40;

/** The flags of `ImportOptions`. */
export function addMachineFlags(command: Command): Command {
  const size = wholeNumber(1, LARGEST_SIZE);
  const options = [
    new Option('--name <host>', 'the host of the files that name none').argParser(nonEmpty),
    new Option('--memory-mb <n>', "a host's memory").argParser(size),
    new Option('--disk-gb <n>', "a host's disk for guests").argParser(size),
    new Option(
      '--siblings <pattern>',
      "a core's threads are as 0,1 (adjacent), or as 0,20 of 40 (apart)",
    ).choices(['adjacent', 'apart']),
    new Option('--threads <n>', 'the threads of each core').argParser(wholeNumber(1, MOST_THREADS_PER_CORE)),
    new Option('--dedicated-cpus <set>', 'CPUs for pinned guests, as in 4-19,24-39 or ^0-3').argParser(
      nonEmpty,
    ),
    new Option('--shared-cpus <set>', 'CPUs for other guests').argParser(nonEmpty),
    new Option('--pin-set <kind>', "what the CPUs of nova.conf's vcpu_pin_set are").choices([
      'dedicated',
      'shared',
    ]),
  ];
  for (const option of options) command.addOption(option.helpGroup('What the files do not say:'));
  return command;
}
