// A token is never the value of a flag, since every user of a machine can read its command lines.
import { readSource } from '../../formats/source.js';
import { invalid } from '../../model/errors.js';

export interface Credentials {
  token?: string;
  /** In PEM. */
  ca?: string;
}

export async function credentialsOf(flags: { tokenFile?: string; ca?: string }): Promise<Credentials> {
  return {
    token: await tokenOf(flags.tokenFile),
    ca: flags.ca === undefined ? undefined : await readAuthorities(flags.ca),
  };
}

async function tokenOf(file: string | undefined): Promise<string | undefined> {
  const { name, text } =
    file === undefined
      ? { name: 'BILLET_TOKEN', text: process.env.BILLET_TOKEN || undefined }
      : await readSource(file);
  const token = text?.trim();
  if (token === undefined || /^[!-~]+$/.test(token)) return token;
  // What it holds may be a secret, so the message does not quote it.
  throw invalid('', `${name} must hold one token and nothing else`, 'bad_token');
}

/** Node would take any other text for an empty list, and blame the daemon's certificate. */
async function readAuthorities(file: string): Promise<string> {
  const { name, text } = await readSource(file);
  if (text.includes('CERTIFICATE-----')) return text;
  throw invalid('', `${name} holds no PEM certificate`, 'bad_file');
}
