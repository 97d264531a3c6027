// The console in Chromium, against real daemons.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { fleet as largeFleet } from '../../native-free-bench/workload.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { addToken } from '../../src/formats/tokens-edit.js';
import { Tokens } from '../../src/server/tokens.js';
import { call, launchChromium } from '../console/browser.js';
import { daemonFor } from '../server/in-process.js';
import { guests, quiet, until } from '../server/support.js';
import { scratchFolder } from '../support/daemon.js';
import { startPostgres } from '../support/postgres.js';

const EXAMPLE = await readFleet('config/fleet.yaml');
const browser = await launchChromium();
after(() => browser.close());

/** The test fails if the page throws, breaks its policy or asks anything of another origin. */
async function open(t, { http }, { hash = '', ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const page = await context.newPage();
  const [faults, requests] = [[], []];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  const underWay = new Set();
  page.on('request', (request) => requests.push(request) && underWay.add(request));
  for (const end of ['requestfinished', 'requestfailed']) page.on(end, (request) => underWay.delete(request));
  t.after(async () => {
    await context.close();
    assert.deepEqual(
      [...faults, ...requests.map((each) => each.url()).filter((url) => !url.startsWith(http))],
      [],
    );
  });
  await page.clock.install();
  await page.goto(`${http}/${hash}`);

  const shows = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
  /** Hurries the page's clock until something is so; not during a request, which would seem to time out. */
  const pulsesUntil = (isSo) =>
    until(async () => {
      if (await isSo()) return true;
      if (underWay.size === 0) await page.clock.fastForward(2000);
    });
  return {
    page,
    shows,
    pulsesUntil,
    comesToShow: (selector, text) =>
      pulsesUntil(() => page.locator(selector).filter({ hasText: text }).count()),
    asked: (path) => requests.filter((request) => request.url().endsWith(path)),
    urls: () => requests.map((request) => request.url()),
    rows: (name) =>
      page
        .getByRole('table', { name })
        .locator('tbody tr')
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))),
  };
}

const pixelsOf = (page, id) => page.locator(id).evaluate((canvas) => canvas.toDataURL());
const cursorOf = (page) => page.getByRole('listbox', { name: 'Hosts' }).getByRole('option');

describe('the console', { concurrency: 2 }, () => {
  test('shows who is pinned where, and follows the daemon', async (t) => {
    const daemon = await daemonFor(t, { seed: EXAMPLE });
    const request = { instances: ['db-1'], flavor: 'm1.pinned', among: ['pinned-a2'] };
    const [{ placements }] = await call(daemon, 'schedule', { requests: [request] });
    const { page, shows, comesToShow, rows } = await open(t, daemon);
    await shows('#fleet-count', '8 hosts');

    await page.getByRole('searchbox').fill('db-1');
    await page.keyboard.press('Enter');
    await shows('#fleet-note', 'The guest db-1 is on pinned-a2.');
    await shows('#host', '6 of 14 dedicated free');
    const { pinning } = placements[0].numa[0];
    assert.deepEqual(
      (
        await page.getByRole('img', { name: /db-1/ }).evaluateAll((all) => all.map((each) => each.ariaLabel))
      ).sort(),
      pinning.map(([vcpu, cpu]) => `CPU ${cpu}: db-1, vCPU ${vcpu}`).sort(),
    );
    assert.deepEqual(await rows('Guests'), [['Adb-1', 'm1.pinned', pinning.map(([, cpu]) => cpu).join(' ')]]);

    await call(daemon, 'move', { instance: 'db-1', kind: 'migrate', among: ['pinned-b1'] });
    await call(daemon, 'schedule', { requests: [{ instances: ['web-1'], flavor: 'm1.small' }] });
    await comesToShow('#placed .peak', /peak [\d.]+\/s/);
    await comesToShow('#latency .peak', /peak [\d.]+ [µm]?s/);
    await comesToShow('#guests', /2\s*0 held · 1 moving/);
    await comesToShow('#host', 'migrate to pinned-b1');
    await page.getByRole('link', { name: 'pinned-b1' }).click();
    await shows('#host', 'migrate from pinned-a2');
    await page.goBack();
    await shows('#host-name', 'pinned-a2');
  });

  test('opens a host and explains a request by keyboard alone', async (t) => {
    const daemon = await daemonFor(t, { seed: EXAMPLE });
    await call(daemon, 'schedule', { requests: [{ instances: ['a', 'b', 'c'], flavor: 'm1.large' }] });
    const { page, shows, rows } = await open(t, daemon);
    await shows('#host-name', 'pinned-a1');
    await shows('#flavor', 'm1.small');
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('/', ...'shared', 'Tab', 'Tab', 'Tab', 'Tab', 'End', 'ArrowLeft');
    assert.match(await cursorOf(page).getAttribute('aria-label'), /^shared-b1 · zone-b · 1 guest · VCPU 2%/);
    await press('Enter');
    await shows('#host-name', 'shared-b1');

    await press('Tab', 'Tab', 'Tab', 'Tab', 'Tab', ...'m1.l', 'Tab', 'Tab', 'Enter');
    const request = { flavor: 'm1.large' };
    const { filters, hosts } = await call(daemon, 'explain', { request });
    const { fits } = await call(daemon, 'capacity', { request });
    await shows('#verdict', `Fits on 4 of 8 hosts. The best is shared-b2. There is room for ${fits} more.`);
    assert.deepEqual(
      await rows('Filters'),
      filters.map(({ name, start, end }) => [name, '', `${start - end}`, `${end}`]),
    );
    await press('Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'ArrowRight');
    assert.deepEqual(
      (await rows(`Weighers of ${hosts[1].host}`)).map((row) => [row[0], row.at(-1)]),
      hosts[1].weighers.map(({ name, score }) => [name, score.toFixed(3)]),
    );
    const unnamed =
      /^\s*- (textbox|searchbox|combobox|checkbox|radio|button|listbox|table|img|link)\b(?! ")/m;
    assert.doesNotMatch(await page.locator('body').ariaSnapshot(), unnamed);
  });

  test('says why a request fits nowhere, and what is wrong with one', async (t) => {
    const { page, shows, rows } = await open(t, await daemonFor(t));
    const explain = () => page.getByRole('button', { name: 'Explain' }).click();
    await page.getByRole('combobox', { name: 'Flavor' }).selectOption('huge');
    await explain();
    await shows('#verdict', 'Fits on none of 2 hosts. No host could take it, even empty.');
    assert.deepEqual((await rows('Filters')).at(-1), ['resources:VCPU', '', '2', '0']);
    assert.match((await rows('Nearest misses'))[0].join(' '), /^a resources:VCPU .*64/);

    await page.getByRole('combobox', { name: 'Flavor' }).selectOption('');
    await page.getByLabel('Extra specs').fill('hw:cpu_policy=dedicatd');
    await explain();
    await shows('#question-problem', /dedicatd.*hw:cpu_policy/);
    assert.equal(await page.locator('#answer').textContent(), '');
  });

  test('shows markup in every name as text', async (t) => {
    const odd = (what) => `<img src=x onerror="alert(1)">&amp; #${what}=%41</td>`;
    const [name, zone, flavor, image, group, guest, rack] = 'hzfigvr'.split('').map(odd);
    const host = {
      ...EXAMPLE.hosts.at(-1),
      name,
      cell: odd('cell'),
      hypervisor_type: odd('type'),
      labels: { [rack]: odd('label'), constructor: 'c' },
      devices: [{ address: odd('address'), vendor_id: odd('vendor') }],
    };
    const seed = {
      hosts: [host],
      aggregates: [{ name: odd('aggregate'), availability_zone: zone, hosts: [name] }],
      flavors: [{ name: flavor, vcpus: 2, ram: 512, extra_specs: { 'hw:cpu_policy': 'dedicated' } }],
      images: [{ name: image }],
      server_groups: [{ name: group, policy: 'soft-affinity' }],
    };
    const daemon = await daemonFor(t, { seed });
    await call(daemon, 'schedule', { requests: [{ instances: [guest], flavor }] });
    const { page, shows, comesToShow } = await open(t, daemon);
    await page.getByRole('combobox', { name: 'Group', exact: true }).selectOption(`label ${rack}`);
    await page.getByRole('combobox', { name: 'Flavor' }).selectOption(flavor);
    await page.getByRole('combobox', { name: 'Zone' }).selectOption(zone);
    await page.getByLabel('Image').fill(image);
    await page.getByLabel('Server group').fill(group);
    await page.getByRole('button', { name: 'Explain' }).click();
    await page.locator('#verdict').getByRole('link', { name }).click();
    const facts = ['cell', 'type', 'label', 'address', 'vendor', 'aggregate'].map(odd);
    for (const text of [name, zone, flavor, guest, rack, ...facts]) await shows('#host', text);

    await call(daemon, 'patch', { kind: 'hosts', name, enabled: false, disabled_reason: odd('reason') });
    await comesToShow('#host', odd('reason'));
    await page.getByRole('button', { name: 'Explain' }).click();
    await shows('[aria-label="Nearest misses"]', name);
    await page.getByLabel('Image').fill(odd('absent'));
    await page.keyboard.press('Enter');
    await shows('#question-problem', /no image "<img src=x/);
    assert.equal(await page.locator('main img').count(), 0);
  });

  test('gives each condition its own shape, and draws again in the dark', async (t) => {
    const daemon = await daemonFor(t);
    await call(daemon, 'patch', { kind: 'hosts', name: 'b', forced_down: true });
    const { page, shows, pulsesUntil } = await open(t, daemon, { colorScheme: 'light' });
    await shows('#count-down', '1');
    const shapeOf = (condition) =>
      page.locator(`#key-${condition}`).evaluate((canvas) => {
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return data
          .filter((_, at) => at % 4 === 2)
          .map((blue) => Number(blue < 200))
          .join('');
      });
    assert.equal(new Set(await Promise.all(['down', 'disabled', 'flagged'].map(shapeOf))).size, 3);

    await page.getByRole('checkbox', { name: '1 down' }).check();
    await shows('#fleet-count', '1 of 2 hosts');
    assert.match(await cursorOf(page).getAttribute('aria-label'), /^b · down/);
    const light = await pixelsOf(page, '#map-canvas');
    await page.emulateMedia({ colorScheme: 'dark' });
    await pulsesUntil(async () => (await pixelsOf(page, '#map-canvas')) !== light);
  });

  test('says when the fleet is empty and when the daemon is away, and recovers from both', async (t) => {
    // A port that uWebSockets.js picked itself cannot be taken again at once.
    const first = await daemonFor(t, { seed: {}, transport: 'ws' });
    const { page, shows, comesToShow } = await open(t, first, { hash: '#host=a' });
    await shows('#fleet-empty', 'no hosts yet');
    await shows('#host-problem', 'no host of this name');
    await first.close();
    await comesToShow('#problem', /The daemon is not answering\. What is shown is from \d\d:/);
    assert.match(await page.title(), /^Away/);

    await daemonFor(t, { listen: { host: '127.0.0.1', port: Number(new URL(first.http).port) } });
    await comesToShow('#fleet-count', '2 hosts');
    await comesToShow('#host', 'VCPU');
    assert.equal(await page.locator('.problem:visible, #fleet-empty:visible').count(), 0);
  });

  test('reads 10,000 hosts in pages, once, and nothing while it is hidden or paused', async (t) => {
    const daemon = await daemonFor(t, { seed: largeFleet(10_000, 1) });
    const { page, shows, asked, pulsesUntil } = await open(t, daemon);
    await shows('#fleet-count', '10,000 hosts');
    const pages = () =>
      asked('/list').filter((each) => each.postDataJSON().kind === 'hosts' && !each.postDataJSON().names);
    assert.equal(pages().length, 40);
    assert.ok((await page.locator('body *').count()) < 1000, 'a host is not an element');

    await page.getByRole('listbox', { name: 'Hosts' }).press('End');
    const { x, y } = await cursorOf(page).boundingBox();
    await page.mouse.click(x + 2, y + 2);
    await shows('#host-name', 'host-9998');

    await page.clock.fastForward(60_000);
    const pulses = asked('/metrics').length;
    await pulsesUntil(() => asked('/metrics').length > pulses + 2);
    assert.equal(pages().length, 40);

    const hide = (isHidden) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, isHidden);
    for (const rest of [hide, (isOn) => page.getByLabel('Pause').setChecked(isOn)]) {
      await rest(true);
      await shows('#state', 'Paused');
      const before = asked('/metrics').length;
      await page.clock.fastForward(600_000);
      await page.evaluate(() => fetch('healthz')); // Any request that the timers made comes before it.
      assert.equal(asked('/metrics').length, before);
      await rest(false);
      await shows('#state', 'Live');
    }
  });

  test('reads from a follower', async (t) => {
    const postgres = await startPostgres();
    after(postgres.close);
    const data = await postgres.database();
    const leader = await daemonFor(t, { data });
    await call(leader, 'schedule', guests('vm'));
    const { page, comesToShow, shows } = await open(t, await daemonFor(t, { data }), { hash: '#host=a' });
    await shows('#about', 'follower');
    await comesToShow('#host', 'vm');
    await page.getByRole('combobox', { name: 'Flavor' }).selectOption('small');
    await page.getByRole('button', { name: 'Explain' }).click();
    await shows('#verdict', 'The best is b. There is room for 15 more.');
  });

  test('asks for a token, and keeps it only in the tab', async (t) => {
    const file = `${scratchFolder()}/tokens.yaml`;
    const reader = await addToken(file, 'viewer', ['read']);
    const agent = await addToken(file, 'agent', ['host']);
    const daemon = await daemonFor(t, { tokens: await Tokens.open(file, quiet) });
    await call(daemon, 'schedule', guests('vm'));
    const { page, shows, urls } = await open(t, daemon);
    const enter = async (token) => {
      await page.getByLabel('Token', { exact: true }).fill(token);
      await page.keyboard.press('Enter');
    };
    await enter('not-a-token');
    await shows('#token-problem', /token/);
    await enter(agent);
    await shows('#token-problem', /read/);
    await enter(` ${reader} `);
    await shows('#host', 'vm');

    await page.reload();
    await shows('#fleet-count', '2 hosts');
    assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
    assert.ok(![...urls(), await page.content()].some((text) => text.includes(reader)));
    await page.getByRole('button', { name: 'Forget token' }).click();
    await shows('#state', 'Needs a token');
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  });
});
