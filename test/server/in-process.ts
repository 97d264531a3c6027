import { digestOf } from '../../src/formats/tokens-file.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { ROLES } from '../../src/model/roles.js';
import { startDaemon } from '../../src/server/daemon.js';
import { Tokens } from '../../src/server/tokens.js';
import { scratchFile, scratchFolder } from '../support/daemon.js';
import { FLEET, httpOf, LOOPBACK, quiet } from './support.js';

/** A whole daemon in this process, closed when the test ends. */
export async function daemonFor(t, options = {}) {
  const defaults = { listen: LOOPBACK, config: DEFAULT_CONFIG, seed: FLEET, workers: 0, log: quiet };
  const daemon = await startDaemon({ ...defaults, data: scratchFolder(), ...options });
  t.after(() => daemon.close());
  return { ...daemon, http: httpOf(daemon.url) };
}

/** An entry of a tokens file, whose token is `secret-NAME`. */
export const entryFor = (name, roles = [name]) => ({
  name,
  roles,
  sha256: digestOf(`secret-${name}`).toString('hex'),
});

export const bearer = (name) => ({ authorization: `Bearer secret-${name}` });

/** A daemon with a token for each role, named after it, and one that is bound to the host `a`. */
export async function daemonWithTokens(t, { log = quiet, ...options } = {}) {
  const entries = [...ROLES.map((role) => entryFor(role)), { ...entryFor('bound', ['host']), host: 'a' }];
  const file = scratchFile('tokens.json', JSON.stringify({ tokens: entries }));
  const tokens = await Tokens.open(file, log);
  return { ...(await daemonFor(t, { tokens, log, ...options })), tokens, file };
}
