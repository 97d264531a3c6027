// The flags that describe a guest, for every command that takes a request.
import { Option, type Command } from 'commander';
import type { Question, RequestSpec } from '../../model/request.js';
import { nonEmpty, pairs, wholeNumber } from './flag-values.js';

export interface RequestFlags {
  flavor?: string;
  vcpus?: number;
  ram?: number;
  disk?: number;
  spec?: Map<string, string>;
  image?: string;
  zone?: string;
  group?: string;
  project?: string;
  file?: string;
}

const GROUP = 'The guest:';

export function addRequestFlags(command: Command): Command {
  const option = (flags: string, description: string) =>
    new Option(flags, description).helpGroup(GROUP).conflicts('file');
  const size = (flags: string, description: string) => option(flags, description).conflicts('flavor');
  command
    .addOption(option('--flavor <name>', "one of the fleet's flavors"))
    .addOption(size('--vcpus <n>', 'vCPUs, in place of a flavor').argParser(wholeNumber(1)))
    .addOption(size('--ram <MiB>', 'memory, with --vcpus').argParser(wholeNumber(1)))
    .addOption(size('--disk <GiB>', 'root disk, with --vcpus').argParser(wholeNumber(0)))
    .addOption(size('--spec <key=value>', 'an extra spec, with --vcpus; repeat for more').argParser(pairs))
    .addOption(option('--image <name>', "one of the fleet's images"));
  // A command that chooses hosts by zone has the flag already.
  if (!command.options.some(({ long }) => long === '--zone'))
    command.addOption(option('--zone <name>', 'only this availability zone'));
  return command
    .addOption(option('--group <name>', 'a server group to join'))
    .addOption(option('--project <name>', 'the project that asks'))
    .addOption(
      new Option('--file <file>', 'whole requests in YAML or JSON; - is standard input')
        .helpGroup(GROUP)
        .argParser(nonEmpty),
    );
}

export function termsOf(flags: RequestFlags, command: Command): RequestSpec {
  const { image, zone, group, project } = flags;
  return { flavor: flavorOf(flags, command), image, availability_zone: zone, group, project };
}

/** The one request that the flags, or their file, describe. */
export async function questionOf(flags: RequestFlags, command: Command): Promise<Question> {
  if (flags.file === undefined) return termsOf(flags, command);
  const questions = await (await import('../../formats/request-file.js')).readQuestions(flags.file);
  if (questions.length > 1) {
    command.error(`error: ${command.name()} takes one request, and the file has ${questions.length}`);
  }
  return questions[0]!;
}

function flavorOf({ flavor, vcpus, ram, disk, spec }: RequestFlags, command: Command): RequestSpec['flavor'] {
  if (flavor !== undefined) return flavor;
  if (vcpus === undefined || ram === undefined) {
    command.error('error: describe the guest with --flavor, with --vcpus and --ram, or with --file');
  }
  return { vcpus, ram, disk, extra_specs: spec && Object.fromEntries(spec) };
}
