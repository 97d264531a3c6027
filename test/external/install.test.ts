// billet as a user gets it: installed outside the checkout in each way, with dependencies from the registry.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { FLEET, until } from '../server/support.js';
import { scratchFolder, spawnDaemon } from '../support/daemon.js';

const ROOT = resolve('.');
// npm tells its scripts of the checkout through these, and a user's shell has none of them.
const SHELL = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package_|config_(local_|global_)?prefix$)/.test(name),
  ),
);

async function run(cwd, command, args, env = SHELL) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env, timeout: 400_000 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}${error.stdout}`, { cause: error });
  }
}

const install = (cwd, ...args) => run(cwd, 'npm', ['install', '--prefer-offline', '--no-audit', ...args]);

/** The checkout is built already, and the install from git tests the build. */
async function pack() {
  const folder = scratchFolder();
  const name = await run(ROOT, 'npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', folder]);
  return join(folder, name.trim().split('\n').at(-1));
}

/** The working tree as a repository of one commit, so that what is not yet committed is tested too. */
async function repository() {
  const folder = scratchFolder();
  const files = await run(ROOT, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of files.split('\0').filter(existsSync)) cpSync(file, join(folder, file));
  const git = (...args) =>
    run(folder, 'git', ['-c', 'user.name=test', '-c', 'user.email=test@invalid', ...args]);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--message', 'Test');
  return `git+file://${folder}`;
}

async function inProject(source) {
  const project = scratchFolder();
  writeFileSync(join(project, 'package.json'), '{"private": true, "type": "module"}');
  await install(project, await source);
  return { project, billet: join(project, 'node_modules/.bin/billet') };
}

async function globally(source) {
  const prefix = scratchFolder();
  await install(prefix, '--global', '--prefix', prefix, await source);
  return { billet: join(prefix, 'bin/billet') };
}

const tarball = pack();
const installs = {
  'from git': inProject(repository()),
  'from a tarball': inProject(tarball),
  'from a tarball, globally': globally(tarball),
};

async function assertDemoRuns(billet, env = SHELL) {
  const shown = await run(scratchFolder(), billet, ['demo'], env);
  assert.match(shown, /^A billet daemon is listening on ws:.*Placed [\d,]+ in .*The daemon has stopped/s);
}

/** An installed daemon. It has a worker, so that the pool must find its module too. */
async function serve(t, billet, { flags = [], PATH = SHELL.PATH } = {}) {
  // The shell puts the installed command in place of Node and the checkout's script.
  const wrapper = ['env', `PATH=${PATH}`, 'sh', '-c', 'shift 2; exec "$0" "$@"', billet];
  const daemon = await spawnDaemon({ fleet: FLEET, flags: ['--workers', '1', ...flags], wrapper });
  t.after(() => daemon.stop());
  return daemon;
}

const LINK = /(?:src="|href="|^import .* from ')([^"'#]+)/gm;

/** The page, and whatever it links to or imports, to any depth. */
async function assertConsoleIsServed({ http }) {
  const urls = new Set([`${http}/console`]);
  for (const url of urls) {
    const response = await fetch(url);
    assert.equal(response.status, 200, url);
    for (const [, link] of (await response.text()).matchAll(LINK)) {
      urls.add(new URL(link, response.url).href);
    }
  }
  assert.ok([...urls].some((url) => url.endsWith('.js')));
}

/** Compiles the consumer with no types but the package's and Node's, checking the package's own files too. */
async function compileConsumer(project) {
  cpSync('test/external/install-consumer.ts', join(project, 'consumer.ts'));
  mkdirSync(join(project, 'node_modules/@types'), { recursive: true });
  if (!existsSync(join(project, 'node_modules/@types/node'))) {
    symlinkSync(resolve('node_modules/@types/node'), join(project, 'node_modules/@types/node'));
  }
  const flags = [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--lib',
    'es2023',
    '--types',
    'node',
  ];
  await run(project, resolve('node_modules/.bin/tsc'), [...flags, 'consumer.ts']);
}

describe('installed', { concurrency: true }, () => {
  for (const [way, installing] of Object.entries(installs)) {
    test(`${way}, the demo runs, the console is served and the exports have types`, async (t) => {
      const { billet, project } = await installing;
      const [daemon] = await Promise.all([serve(t, billet), assertDemoRuns(billet)]);
      await assertConsoleIsServed(daemon);
      if (project === undefined) return; // Nothing imports from a global install.
      await compileConsumer(project);
      const { domain, ...rest } = JSON.parse(
        await run(project, process.execPath, ['consumer.js', daemon.url]),
      );
      assert.deepEqual(rest, { host: 'h1', fits: 8 });
      assert.match(domain, /<name>vm-1<\/name>/);
    });
  }

  test('on a current Node, the demo runs and ws serves', async (t) => {
    const node = process.env.BILLET_CURRENT_NODE;
    assert.ok(node, 'set BILLET_CURRENT_NODE to the path of a current node, as .ci/run does');
    assert.ok(parseInt(await run(ROOT, node, ['-p', 'process.versions.node'])) >= 24);
    const PATH = dirname(node) + delimiter + SHELL.PATH;
    const { billet } = await installs['from a tarball, globally'];
    const [daemon] = await Promise.all([
      serve(t, billet, { PATH }),
      assertDemoRuns(billet, { ...SHELL, PATH }),
    ]);
    const placed = await run(
      ROOT,
      billet,
      ['schedule', 'vm-1', '--flavor', 'small', '--json', '--url', daemon.url],
      { ...SHELL, PATH },
    );
    assert.match(placed, /"host": "a"/);
    const { code, stderr } = await daemon.stop();
    assert.equal(code, 0);
    // Every line is billet's own JSON, so Node had nothing to warn of.
    const log = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.equal(log.find(({ msg }) => msg === 'listening').transport, 'ws');
  });

  test("systemd accepts the mirror's unit", async () => {
    const { billet } = await installs['from a tarball, globally'];
    const root = scratchFolder();
    const unit = readFileSync('config/systemd/billet-sync.service', 'utf8');
    writeFileSync(join(root, 'sync.service'), unit.replace('ExecStart=billet', `ExecStart=${billet}`));
    await run(root, 'systemd-analyze', ['verify', '--recursive-errors=no', './sync.service']);
    await run(root, 'systemd-analyze', ['security', '--offline=true', '--threshold=20', './sync.service']);
  });

  test('systemd accepts the unit, and its command serves and reloads tokens', async (t) => {
    const { billet } = await installs['from a tarball, globally'];
    const root = scratchFolder();
    const unit = readFileSync('config/systemd/billet.service', 'utf8');
    writeFileSync(join(root, 'billet.service'), unit.replace('ExecStart=billet', `ExecStart=${billet}`));
    // It only warns of a setting that it cannot read, unless told otherwise.
    await run(root, 'systemd-analyze', ['verify', '--recursive-errors=no', './billet.service']);
    await run(root, 'systemd-analyze', ['security', '--offline=true', '--threshold=20', './billet.service']);

    const flags = /^ExecStart=billet serve (.*)/m
      .exec(unit)[1]
      .split(' ')
      .map((word) => word.replace(/^\//, `${root}/`));
    const tokens = join(root, 'etc/billet/tokens');
    cpSync(
      join(billet, '../../lib/node_modules/billet/config/billet.yaml'),
      join(root, 'etc/billet/billet.yaml'),
    );
    const create = (name) =>
      run(root, billet, ['token', 'create', name, '--role', 'read', '--tokens', tokens]);
    await create('first');
    const daemon = await serve(t, billet, { flags });
    const headers = { authorization: `Bearer ${(await create('second')).trim()}` };
    daemon.child.kill(`SIG${/^ExecReload=kill -(\w+)/m.exec(unit)[1]}`);
    await until(async () => (await fetch(`${daemon.http}/metrics`, { headers })).ok);
  });
});
