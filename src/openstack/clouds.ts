// Finds a cloud's settings where OpenStack's own client does: in clouds.yaml and secure.yaml, or in OS_* variables.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { LineCounter, parseDocument } from 'yaml';
import { isObject } from '../formats/import/values.js';
import { badFile, readSource } from '../formats/source.js';
import { invalid, quote } from '../model/errors.js';
import { own } from '../model/values.js';

/** Under the names of clouds.yaml, with those of `auth` among the others. They include secrets. */
export type Settings = Readonly<Record<string, string | undefined>>;

/** What OpenStack's client calls the cloud that the OS_* variables describe. */
const FROM_VARIABLES = 'envvars';

export async function findCloud(name: string, env = process.env): Promise<Settings> {
  const variables = Object.entries(env).filter(([key, value]) => key.startsWith('OS_') && value);
  const stated: Settings = Object.fromEntries(
    variables.map(([key, value]) => [key.slice(3).toLowerCase(), value]),
  );
  const path = findFile('clouds', env.OS_CLIENT_CONFIG_FILE, env);
  if (name === FROM_VARIABLES) return stated;
  if (path === undefined) {
    const message = `there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; for the OS_* variables, name the cloud ${FROM_VARIABLES}`;
    throw invalid('', message, 'unknown_cloud');
  }
  const clouds = await readClouds(path);
  if (!own(clouds, name)) {
    const known = Object.keys(clouds).map(quote).join(', ') || 'none';
    throw invalid('', `${path} has no cloud ${quote(name)}; it has ${known}`, 'unknown_cloud');
  }
  const securePath = findFile('secure', env.OS_CLIENT_SECURE_FILE, env);
  const secure = securePath === undefined ? {} : await readClouds(securePath);
  // A file that Horizon wrote has no password.
  const { password, region_name } = stated;
  return { password, region_name, ...flatten(clouds[name]), ...flatten(own(secure, name)) };
}

function findFile(stem: string, named: string | undefined, env: NodeJS.ProcessEnv): string | undefined {
  if (named) return named;
  const folders = [
    '.',
    join(env.XDG_CONFIG_HOME || join(env.HOME ?? homedir(), '.config'), 'openstack'),
    '/etc/openstack',
  ];
  const paths = folders.flatMap((folder) =>
    ['yaml', 'yml', 'json'].map((end) => join(folder, `${stem}.${end}`)),
  );
  return paths.find((path) => existsSync(path));
}

/** Every value but null is text, so a password such as 007 keeps its spelling. No message quotes the file. */
async function readClouds(path: string): Promise<Record<string, unknown>> {
  const source = await readSource(path);
  const lineCounter = new LineCounter();
  const text = source.text.replace(/\r\n?/g, '\n');
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    lineCounter,
    logLevel: 'silent',
  });
  const [fault] = document.errors;
  const describe = (code: string) => `not valid YAML (${code.toLowerCase().replaceAll('_', ' ')})`;
  if (fault) throw badFile(source, lineCounter.linePos(fault.pos[0]).line, describe(fault.code));
  let top: unknown;
  try {
    top = document.toJS();
  } catch {
    throw badFile(
      source,
      undefined,
      describe('a bad alias; put quotes around a password that starts with *'),
    );
  }
  if (isObject(top) && isObject(top.clouds)) return top.clouds;
  throw badFile(source, undefined, 'it has no map called clouds');
}

function flatten(cloud: unknown): Settings {
  if (!isObject(cloud)) return {};
  const [region] = Array.isArray(cloud.regions) ? (cloud.regions as unknown[]) : [];
  const all = {
    region_name: isObject(region) ? region.name : region,
    ...cloud,
    ...(isObject(cloud.auth) && cloud.auth),
  };
  const given = Object.entries(all).filter(([, value]) => typeof value === 'string' && value !== '');
  return Object.fromEntries(given.map(([key, value]) => [key.replaceAll('-', '_'), value as string]));
}
