// What the commands that open a store share: the flag that may hold a password, and the means to hide it.
import { Option } from 'commander';
import { postgresName } from '../../store/location.js';
import { secretHider } from './secrets.js';

export const hideSecrets = secretHider([...process.argv, process.env.BILLET_STORE ?? '']);

export function storeOption(purpose: string): Option {
  return new Option('--store <url>', `${purpose}: postgres://USER@HOST/DATABASE`)
    .env('BILLET_STORE')
    .argParser(postgresUrl)
    .conflicts('data');
}

/** It does not throw commander's own error, since commander would print the value, password and all. */
function postgresUrl(text: string): string {
  postgresName(text);
  return text;
}

export function throwWithoutSecrets(error: Error): never {
  throw Object.assign(error, { message: hideSecrets(error.message), stack: hideSecrets(error.stack ?? '') });
}
