import { InvalidArgumentError, Option, type Command } from 'commander';
import { bindingProblem, ROLES, type Role } from '../../model/roles.js';
import { addCommand, jsonOption, reporting } from '../support/command.js';
import { nonEmpty } from '../support/flag-values.js';
import { print, show } from '../support/terminal.js';

interface Flags {
  tokens: string;
  json?: boolean;
}

const RELOAD = 'A running daemon takes the change on SIGHUP.';

export function registerToken(program: Command): void {
  const token = program.command('token').description("create, list and revoke a daemon's tokens");

  addCommand(token, 'create', {
    description: 'print a new token, once, and add its hash to the file',
    examples: [
      'billet token create nova --role schedule,read --tokens tokens.yaml > nova.token',
      'billet token create agent-h1 --role host --host h1 --tokens tokens.yaml > h1.token',
    ],
  })
    .argument('<name>', 'who will hold it', tokenName)
    .requiredOption('--role <role>', `${ROLES.join(', ')}; repeat it, or use commas, for several`, roles)
    .option(
      '--host <name>',
      'bind a host token to this host, which it may then register and follow',
      tokenName,
    )
    .addOption(fileOption())
    .action(reporting(create));

  addCommand(token, 'list', {
    description: 'show the names, roles and hosts in the file',
    examples: ['billet token list --tokens tokens.yaml'],
  })
    .addOption(fileOption())
    .addOption(jsonOption())
    .action(reporting(list));

  addCommand(token, 'revoke', {
    description: 'remove a token from the file',
    examples: ['billet token revoke nova --tokens tokens.yaml'],
  })
    .argument('<name>', 'as `token list` shows it')
    .addOption(fileOption())
    .action(reporting(revoke));
}

function fileOption(): Option {
  return new Option('--tokens <file>', 'the file that `serve --tokens` reads')
    .argParser(nonEmpty)
    .makeOptionMandatory();
}

async function create(
  name: string,
  { tokens, role, host }: Flags & { role: Role[]; host?: string },
  command: Command,
): Promise<void> {
  const problem = host === undefined ? undefined : bindingProblem(role);
  if (problem) command.error(`error: ${problem}`);
  const { addToken } = await import('../../formats/tokens-edit.js');
  print([await addToken(tokens, name, role, host)]);
  console.error(`Keep this token: the file has only its hash. ${RELOAD}`);
}

async function list(flags: Flags): Promise<void> {
  const { readTokens } = await import('../../formats/tokens-file.js');
  const { table } = await import('../views/table.js');
  const tokens = (await readTokens(flags.tokens)).map(({ name, roles, host }) => ({ name, roles, host }));
  show({ tokens }, flags, () =>
    table(tokens, [
      { title: 'NAME', cell: ({ name }) => name },
      { title: 'ROLES', cell: ({ roles }) => roles.join(', ') },
      { title: 'HOST', cell: ({ host }) => host ?? '' },
    ]),
  );
}

async function revoke(name: string, { tokens }: Flags): Promise<void> {
  const { removeToken } = await import('../../formats/tokens-edit.js');
  await removeToken(tokens, name);
  console.error(`Removed from the file. ${RELOAD}`);
}

function tokenName(text: string): string {
  if (text.length >= 1 && text.length <= 255) return text;
  throw new InvalidArgumentError('Use 1 to 255 characters.');
}

function roles(text: string, earlier: Role[] = []): Role[] {
  const given = text.split(',').map((word) => word.trim().toLowerCase());
  if (!given.every((word) => ROLES.includes(word as Role))) {
    throw new InvalidArgumentError(`The roles are ${ROLES.join(', ')}.`);
  }
  return ROLES.filter((role) => given.includes(role) || earlier.includes(role));
}
