import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { consoleRoutes } from '../../src/server/console-routes.js';
import { scratchFolder } from '../support/daemon.js';
import { daemonFor } from './in-process.js';
import { TRANSPORTS } from './support.js';

const TYPES = { js: 'text/javascript', css: 'text/css', svg: 'image/svg+xml' };

for (const transport of TRANSPORTS) {
  test(`${transport}: the page and all that it names are served, under a policy that allows nothing else`, async (t) => {
    const { http } = await daemonFor(t, { transport });
    const page = await fetch(http);
    assert.equal(page.url, `${http}/console`);
    assert.equal((await fetch(`${http}/console/`)).url, page.url);
    assert.equal(page.headers.get('content-type'), 'text/html; charset=utf-8');
    const policy = page.headers.get('content-security-policy');
    assert.match(policy, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe|\*|https?:|data:/);

    const links = (text, pattern, base) =>
      [...text.matchAll(pattern)].map(([, to]) => new URL(to, base).href);
    const files = new Set(links(await page.text(), /(?:src|href)="([^"]+)"/g, page.url));
    for (const url of files) {
      assert.ok(url.startsWith(`${http}/console/`), url);
      const file = await fetch(url);
      assert.equal(file.status, 200, url);
      assert.equal(file.headers.get('content-type'), `${TYPES[url.split('.').at(-1)]}; charset=utf-8`);
      assert.equal(file.headers.get('x-content-type-options'), 'nosniff');
      for (const imported of links(await file.text(), /^import .*'(.+)';$/gm, url)) files.add(imported);
    }
    assert.ok(files.has(`${http}/console/map/paint.js`), 'imports were followed');
  });
}

test("only the console's own files are served", async (t) => {
  const { http } = await daemonFor(t);
  for (const path of ['.tsbuildinfo', 'map', '..%2fserver/daemon.js', 'model/limits.js']) {
    assert.equal((await fetch(`${http}/console/${path}`)).status, 404, path);
  }
});

test('where the console was not built, its address says how to build it', async () => {
  const routes = await consoleRoutes(`${scratchFolder()}/absent`);
  const { status, body } = routes.find(({ path }) => path === '/console').handle();
  assert.equal(status, 404);
  assert.match(JSON.parse(body).error.message, /npm run build/);
});

test('hello gives the options that the console needs to word an explanation', async (t) => {
  const options = { default_schedule_zone: 'az1', host_subset_size: 3 };
  const config = { ...DEFAULT_CONFIG, policy: { ...DEFAULT_CONFIG.policy, ...options } };
  const { service } = await daemonFor(t, { config });
  const { result } = await service.call('hello', {});
  assert.deepEqual(result.policy, { ...options, shuffle_best_same_weighed_hosts: false });
});
