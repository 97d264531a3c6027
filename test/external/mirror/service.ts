// Follows the guide's blocks for root. /etc is in a scratch folder, and the test runs the unit's command in systemd's place.
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BILLET, scratchFolder } from '../../support/daemon.js';

const STAND_INS = `
set -eo pipefail
billet() { "$NODE" "$BILLET" "$@"; }
systemctl() {
  case "$*" in
    'reload billet') kill -HUP "$DAEMON" ;;
    *'able --now billet-sync') test -f "$HOME/etc/systemd/system/billet-sync.service" ;;
    *) return 1 ;;
  esac
}
`;

export class Machine {
  readonly home = scratchFolder();
  readonly tokens = this.#at('/etc/billet/tokens');

  constructor() {
    for (const folder of ['/etc/billet', '/etc/systemd/system'])
      mkdirSync(this.#at(folder), { recursive: true });
  }

  follow({ steps }, daemon) {
    const script = steps.map(({ line }) => line.replaceAll(' /etc/', ` ${this.home}/etc/`)).join('\n');
    const env = {
      PATH: process.env.PATH,
      HOME: this.home,
      NODE: process.execPath,
      BILLET,
      DAEMON: daemon.child.pid,
    };
    return promisify(execFile)('bash', ['-c', STAND_INS + script], { cwd: 'config', env });
  }

  /** The arguments of the installed unit's `billet`, and its environment. */
  unit() {
    const credentials = scratchFolder();
    const text = readFileSync(this.#at('/etc/systemd/system/billet-sync.service'), 'utf8').replaceAll(
      '%d',
      credentials,
    );
    const valuesOf = (key) =>
      Array.from(text.matchAll(new RegExp(`^${key}=-?(.*)`, 'gm')), ([, value]) => value);
    for (const [name, path] of valuesOf('LoadCredential').map((value) => value.split(':')))
      copyFileSync(this.#at(path), join(credentials, name));
    const files = valuesOf('EnvironmentFile').map((path) => readFileSync(this.#at(path), 'utf8'));
    const settings = [...valuesOf('Environment'), ...files].join(' ').trim().split(/\s+/);
    return {
      args: valuesOf('ExecStart')[0].split(' ').slice(1),
      env: Object.fromEntries(settings.map((setting) => setting.split('='))),
    };
  }

  #at(path) {
    return join(this.home, path);
  }
}
