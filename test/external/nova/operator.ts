// Someone who follows the guide on a scheduler host. /etc and /opt are in a scratch folder, and `systemctl` signals
// the test's own processes: the daemon, and the cloud's Nova, which reads the guide's file through a link.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { blocksOf, firstMissing } from '../../docs/page.js';
import { BILLET, scratchFolder } from '../../support/daemon.js';

const GUIDE = readFileSync('docs/guides/schedule-for-nova.md', 'utf8');

const STAND_INS = `
set -eo pipefail; exec 2>&1
billet() { "$NODE" "$BILLET" "$@"; }
curl() { command curl --fail --noproxy '*' "$@"; }
install() { command install "\${@/#nova/$(id -gn)}"; }
systemctl() {
  case "$*" in
    daemon-reload) ;;
    'reload billet') kill -HUP "$DAEMON" ;;
    'restart nova-scheduler' | 'kill --kill-who main --signal HUP nova-scheduler')
      link=$CLOUD/etc/nova/4-billet.conf file=$HOME/etc/nova/nova.conf.d/billet.conf
      if [[ -e $file ]]; then ln -sf "$file" "$link"; else rm "$link"; fi
      kill -HUP "$(cat "$CLOUD/state/nova.pid")" ;;
    *) return 1 ;;
  esac
}
`;

export class Operator {
  readonly root = scratchFolder();
  readonly tokens = join(this.root, 'etc/billet/tokens');
  #blocks = blocksOf(GUIDE);

  constructor() {
    mkdirSync(join(this.root, 'etc/billet'), { recursive: true });
    cpSync('config/openstack', join(this.root, 'config/openstack'), { recursive: true });
  }

  get isDone() {
    return this.#blocks.length === 0;
  }

  /** Runs the guide's next blocks. */
  async follow(count: number, site = {}) {
    for (const { steps, shows } of this.#blocks.splice(0, count)) {
      const output = await this.run(steps.map(({ line }) => line).join('\n'), site);
      assert.equal(firstMissing(shows, output), undefined, output);
    }
  }

  async run(commands: string, { daemon, cloud, token }) {
    const env = {
      PATH: process.env.PATH,
      HOME: this.root,
      NODE: process.execPath,
      BILLET,
      BILLET_TOKEN: token,
      DAEMON: daemon?.child.pid,
      CLOUD: cloud?.dir,
    };
    const script = commands
      .replace(/(?<![\w/])\/(etc|opt)\//g, `${this.root}$&`)
      .replaceAll('localhost:7878', () => new URL(daemon.http).host);
    const { stdout } = await promisify(execFile)('bash', ['-c', STAND_INS + script], {
      cwd: this.root,
      env,
    }).catch((error) => assert.fail(`${script}\nexited with ${error.code}:\n${error.stdout}`));
    return stdout;
  }

  /** The unit's command and its environment, for the scheduler of this cloud. */
  service(cloud) {
    const etc = join(this.root, 'etc');
    const own = join(cloud.dir, 'etc/nova');
    const files = readdirSync(own)
      .filter((name) => !name.endsWith('billet.conf'))
      .sort();
    const texts = files.map((name) => readFileSync(join(own, name), 'utf8'));
    writeFileSync(join(etc, 'nova/nova.conf'), texts.join('\n'));
    // Nova would find its default address by connecting a socket to an outside one.
    const patch = "from oslo_utils import netutils\nnetutils.get_my_ipv4 = lambda: '127.0.0.1'\n";
    writeFileSync(join(this.root, 'sitecustomize.py'), patch);
    const unit = readFileSync(join(etc, 'systemd/system/nova-scheduler.service.d/billet.conf'), 'utf8');
    return { words: /^ExecStart=(.+)$/m.exec(unit)[1].split(' '), env: { PYTHONPATH: this.root } };
  }
}
