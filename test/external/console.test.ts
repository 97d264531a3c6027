// The console in Chromium, against real daemons.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fleet as largeFleet } from '../../native-free-bench/workload.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { addToken, removeToken } from '../../src/formats/tokens-edit.js';
import { DEFAULT_CONFIG } from '../../src/model/config.js';
import { Tokens } from '../../src/server/tokens.js';
import { call } from '../console/browser.js';
import { LAPTOP, open, PHONE } from '../console/page.js';
import { daemonFor } from '../server/in-process.js';
import { guests, quiet } from '../server/support.js';
import { scratchFolder } from '../support/daemon.js';

const EXAMPLE = await readFleet('config/fleet.yaml');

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
    assert.deepEqual(await rows('Guests'), [
      ['Adb-1m1.pinned', pinning.map((pin) => `${pin.join('→')} `).join('')],
    ]);

    await call(daemon, 'move', { instance: 'db-1', kind: 'migrate', among: ['pinned-b1'] });
    await call(daemon, 'schedule', { requests: [{ instances: ['web-1'], flavor: 'm1.small' }] });
    await comesToShow('#placed .peak', /peak [\d.]+\/s/);
    await comesToShow('#latency .peak', /peak [\d.]+ [µm]?s/);
    await comesToShow('#guests', /2\s*0 held · 1 moving/);
    await comesToShow('#host', 'migrate to pinned-b1');
    await comesToShow('#host-events', 'db-1 moving to pinned-b1');
    assert.deepEqual(
      (await rows('Recent events')).slice(0, 2).map(([, what]) => what),
      ['db-1 moving to pinned-b1move', 'db-1 placedschedule'],
    );
    await page.getByRole('table', { name: 'Guests' }).getByRole('link', { name: 'pinned-b1' }).click();
    await shows('#host', 'migrate from pinned-a2');
    await shows('#host-events', 'db-1 moving from pinned-a2');
    await page.goBack();
    await shows('#host-name', 'pinned-a2');
  });

  test('opens a host and explains a request by keyboard alone', async (t) => {
    const daemon = await daemonFor(t, { seed: EXAMPLE });
    await call(daemon, 'schedule', { requests: [{ instances: ['a', 'b', 'c'], flavor: 'm1.large' }] });
    const { page, shows, rows } = await open(t, daemon);
    await shows('#fleet-count', '8 hosts');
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
    await shows(
      '#verdict',
      'Fits on 4 of 8 hosts. shared-b2 scores 0.067 more than shared-a1 because it has more free memory (252 GiB against 244 GiB)',
    );
    await shows('#verdict', `There is room for ${fits} more.`);
    assert.deepEqual(
      await rows('Filters'),
      filters.map(({ name, start, end }) => [name, '', `${start - end}`, `${end}`]),
    );
    await press(...Array(7).fill('Tab'), 'ArrowRight');
    assert.deepEqual(
      (await rows(`Weighers of ${hosts[1].host}`)).map((row) => [/^\w+Weigher/.exec(row[0])[0], row.at(-1)]),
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
    assert.doesNotMatch(await page.locator('#question-problem').textContent(), /Hw:/);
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
          .filter((_, at) => at % 4 === 3)
          .map((alpha) => Number(alpha > 100))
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
    await comesToShow('#problem', /the daemon is not answering\. What is shown is from \d\d:/);
    assert.match(await page.title(), /^Away/);

    await daemonFor(t, { listen: { host: '127.0.0.1', port: Number(new URL(first.http).port) } });
    await comesToShow('#fleet-count', '2 hosts');
    await comesToShow('#host', 'VCPU');
    assert.equal(await page.locator('.problem:visible, #fleet-empty:visible').count(), 0);
  });

  test('reads 10,000 hosts in pages, once, and nothing while it is hidden or paused', async (t) => {
    const daemon = await daemonFor(t, { seed: largeFleet(10_000, 1) });
    const { page, shows, asked, pulsesUntil } = await open(t, daemon, LAPTOP);
    await shows('#fleet-count', '10,000 hosts');
    const pages = () =>
      asked('/list').filter((each) => each.postDataJSON().kind === 'hosts' && !each.postDataJSON().names);
    assert.equal(pages().length, 40);
    assert.ok((await page.locator('body *').count()) < 1000, 'a host is not an element');

    await page.mouse.move(400, 300);
    await shows('#map-tip', /^host-\d+ · az1/);
    const tip = await page.locator('#map-tip').boundingBox();
    assert.ok(tip.y > 200 && tip.y + tip.height < 300, 'the name is just above the pointer');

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

  test('answers at the first press, says that hosts tie, and fits a laptop and a phone', async (t) => {
    const daemon = await daemonFor(t, { seed: EXAMPLE });
    const { page, shows, explain, choose, comesIntoView } = await open(t, daemon, LAPTOP);
    await shows('#flavor', 'g1.a100 (invalid)');
    await explain();
    await shows('#reply', /For m1.small:\s*Fits on 4 of 8 hosts/);
    await choose('Flavor', 'm1.large');
    await explain();
    await shows('#reply', /For m1.large:.*4 hosts tie, and shared-a1 wins because it was registered first/s);
    await shows('.ranking tr', /RAMWeigher\s*free memory\s*252 GiB/);

    for (const { viewport } of [LAPTOP, PHONE]) {
      await page.setViewportSize(viewport);
      await page.locator('.ranking thead').evaluate((head) => head.scrollIntoView({ block: 'center' }));
      await comesIntoView('.ranking th:text("Score")');
      const overflows = (all) => all.filter((each) => each.scrollWidth > each.clientWidth).length;
      assert.equal(await page.locator('html, #answer > section').evaluateAll(overflows), 0);
    }
  });

  test('names the question of an answer, hidden parts too, and dims it when the form changes', async (t) => {
    const policy = { ...DEFAULT_CONFIG.policy, default_schedule_zone: 'zone-b' };
    const daemon = await daemonFor(t, { seed: EXAMPLE, config: { ...DEFAULT_CONFIG, policy } });
    const { page, shows, explain, choose } = await open(t, daemon);
    const opacity = () => page.locator('#reply').evaluate((reply) => getComputedStyle(reply).opacity);
    await shows('#zone', 'default (zone-b)');
    await page.locator('#question summary').click();
    await page.getByLabel('Other fields of').fill('{"node_selector": {"rack": "b2"}}');
    await page.locator('#question summary').click();
    assert.match(await page.locator('#question summary').innerText(), /node_selector/);
    await explain();
    await shows('#asked', 'zone zone-b (default_schedule_zone), node selector {"rack":"b2"}');
    await shows('#verdict', 'shared-b2 wins as the only host that fits');
    assert.equal(await opacity(), '1');

    await choose('Flavor', '');
    await page.getByLabel('vCPUs').fill('0');
    await explain(); // The browser refuses to send it.
    await shows('#reply-outdated', 'The form has changed');
    await shows('#asked', 'For m1.small');
    assert.ok((await opacity()) < 0.7);
    await choose('Flavor', 'm1.small');
    assert.equal(await opacity(), '1');
  });

  test('shades a host that is down, disabled or overfilled by its share', async (t) => {
    const inventory = { VCPU: { total: 10, allocation_ratio: 1 }, MEMORY_MB: { total: 8192 } };
    const hosts = [
      { name: 'a-full', vcpus: 10 },
      { name: 'b-down', vcpus: 10, up: false },
      { name: 'c-disabled', vcpus: 10, enabled: false },
      { name: 'd-overfilled', vcpus: 12 },
      { name: 'e-down-and-idle', vcpus: 1, up: false },
    ];
    const others = Array.from({ length: 200 }, (_, at) => ({ name: `z${at}`, inventory }));
    const seed = { hosts: [...hosts.map(({ vcpus, ...host }) => ({ ...host, inventory })), ...others] };
    const daemon = await daemonFor(t, { seed });
    const allocations = hosts.map(({ name, vcpus }) => ({
      instance: name,
      host: name,
      flavor: { vcpus, ram: 1 },
    }));
    await call(daemon, 'adopt', { allocations });
    const { page, shows } = await open(t, daemon);
    await shows('#count-flagged', '1');

    const cornerOfCursor = ({ offsetLeft, offsetTop }) =>
      document
        .querySelector('#map-canvas')
        .getContext('2d')
        .getImageData(offsetLeft, offsetTop, 1, 1)
        .data.join();
    for (const query of ['', '-']) {
      await page.getByRole('searchbox').fill(query); // Small cells, then tiles.
      await page.getByRole('listbox').press('Home');
      const shades = [];
      while (shades.length < hosts.length) {
        shades.push(await cursorOf(page).evaluate(cornerOfCursor));
        await page.keyboard.press('ArrowRight');
      }
      assert.deepEqual(
        shades.map((shade) => shade === shades[0]),
        [true, true, true, true, false],
      );
    }
  });

  test('asks for a token, and keeps it only in the tab', async (t) => {
    const file = `${scratchFolder()}/tokens.yaml`;
    const reader = await addToken(file, 'viewer', ['read']);
    const agent = await addToken(file, 'agent', ['host']);
    const daemon = await daemonFor(t, { tokens: await Tokens.open(file, quiet) });
    await call(daemon, 'schedule', guests('vm'));
    const { page, shows, urls } = await open(t, daemon, { hash: '#host=a' });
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

  test('holds no data once its token is revoked, whatever is then pressed or typed', async (t) => {
    const file = `${scratchFolder()}/tokens.yaml`;
    const [first, second] = [
      await addToken(file, 'first', ['read']),
      await addToken(file, 'second', ['read']),
    ];
    const tokens = await Tokens.open(file, quiet);
    const daemon = await daemonFor(t, { seed: EXAMPLE, tokens });
    const { page, shows } = await open(t, daemon, { hash: '#host=pinned-a1' });
    const enter = async (token) => {
      await page.getByLabel('Token', { exact: true }).fill(token);
      await page.keyboard.press('Enter');
    };
    const revoke = async (name) => {
      await removeToken(file, name);
      await tokens.reload();
      await shows('#token-problem', 'The token was refused');
    };
    const assertLocked = async () => {
      await shows('#state', 'Needs a token');
      assert.equal(await page.locator('#board').isVisible(), false);
      assert.doesNotMatch(await page.content(), /pinned-a|zone-a|m1\.|revision|8 hosts|MEMORY_MB/);
      assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    };
    await enter(first);
    await shows('#host', 'MEMORY_MB');
    await revoke('first');
    await assertLocked();

    await page.getByLabel('Pause').check();
    await enter('anything');
    await shows('#token-problem', 'The token was refused');
    await assertLocked();
    await enter(second);
    await shows('#host', 'MEMORY_MB');
    await page.getByLabel('Pause').uncheck();
    await revoke('second');

    await daemon.close();
    await enter('anything');
    await shows('#token-problem', 'could not be checked: the daemon is not answering');
    await assertLocked();
  });
});
