// Finding hosts and guests in the console, and keeping the view in its address.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { call } from '../console/browser.js';
import { LAPTOP, open, PHONE } from '../console/page.js';
import { daemonFor } from '../server/in-process.js';
import { FLEET, until } from '../server/support.js';

const inventory = { VCPU: { total: 128 }, MEMORY_MB: { total: 262_144 } };
const hosts = [
  { name: 'a-first', host_ip: '10.0.1.100', labels: { rack: 'r70' } },
  { name: 'cn75.example.org', labels: { rack: 'r7' }, enabled: false },
  { name: 'cn7.example.org', labels: { rack: 'r7' } },
  { name: 'kvm-17' },
  { name: 'last', host_ip: '10.0.1.1' },
].map((host) => ({ ...host, inventory }));
const idOf = (number) => `instance-${number.toString(16).padStart(8, '0')}`;

/** Two hosts have more guests than a window has room for. */
async function site(t) {
  const daemon = await daemonFor(t, { seed: { ...FLEET, hosts } });
  const allocations = Array.from({ length: 120 }, (_, at) => ({
    instance: idOf(at),
    host: at < 60 ? 'kvm-17' : 'last',
    flavor: 'small',
  }));
  await call(daemon, 'adopt', { allocations });
  return daemon;
}

describe("the console's search and address", { concurrency: 2 }, () => {
  test('Enter opens the very host that is named, and never a near one', async (t) => {
    const daemon = await site(t);
    const { page, shows, search, comesToShow } = await open(t, daemon);
    await shows('#fleet-count', '5 hosts');
    await search('vm-1');
    await shows('#fleet-note', /no such guest.*only contain “vm-1”/);
    assert.equal(await page.locator('#host-name').textContent(), 'Host');
    await call(daemon, 'adopt', { allocations: [{ instance: 'vm-1', host: 'last', flavor: 'small' }] });
    await comesToShow('#fleet-note', 'The guest vm-1 is on last.');

    for (const [text, host] of [
      ['10.0.1.1', 'last'],
      ['cn7', 'cn7.example.org'],
      ['rack=r70', 'a-first'],
    ]) {
      await search(text);
      await shows('#host-name', host);
    }
    await search('rack=r7');
    await shows('#fleet-note', 'Several hosts match');
    await shows('#fleet-count', '2 of 5 hosts');
  });

  for (const [name, screen] of Object.entries({ phone: PHONE, laptop: LAPTOP })) {
    test(`on a ${name}, a found guest is marked, whole and in view, and so is a linked host`, async (t) => {
      const daemon = await site(t);
      const { page, shows, search, comesIntoView, comesToShow } = await open(t, daemon, screen);
      const [id, marked] = [idOf(0x3a), 'tr[aria-current]'];
      const isMarked = async () => {
        await shows(marked, id);
        await comesIntoView(marked);
        await comesIntoView('#host-name');
        const box = await page.locator(marked).getByText(id).boundingBox();
        const cell = await page.locator(`${marked} th`).boundingBox();
        assert.ok(box.x + box.width <= cell.x + cell.width, 'the id is not cut short');
      };
      await shows('#fleet-count', '5 hosts');
      await search(id);
      await isMarked();
      await call(daemon, 'release', { instances: [idOf(59)] });
      await call(daemon, 'remove', { hosts: ['a-first'] });
      await comesToShow('#fleet-count', '1 of 4 hosts');
      await shows('#fleet-note', `The guest ${id} is on kvm-17.`);
      await isMarked();
      await page.reload();
      await shows('#fleet-note', `The guest ${id} is on kvm-17.`);
      await isMarked();

      await search('last');
      await shows('#host-body', idOf(60));
      await comesIntoView('#host .meters');
      assert.equal(await page.locator(marked).count(), 0);

      const linked = await open(t, daemon, { ...screen, hash: '#host=last' });
      await linked.shows('#fleet-count', '4 hosts');
      await linked.comesIntoView('#host .meters');
    });
  }

  test('another host opens at its top, however far the last was scrolled', async (t) => {
    const { page, shows, search } = await open(t, await site(t), LAPTOP);
    const panel = page.locator('#host');
    await shows('#fleet-count', '5 hosts');
    await search('kvm-17');
    await shows('#host-body', idOf(0));
    assert.equal(await panel.evaluate((each) => ((each.scrollTop = 300), each.scrollTop)), 300);
    await search('last');
    await shows('#host-body', idOf(60));
    assert.equal(await panel.evaluate((each) => each.scrollTop), 0);
  });

  test('the view follows the address through Back, Forward and a shared link', async (t) => {
    const daemon = await site(t);
    const { page, shows, choose } = await open(t, daemon);
    const viewOf = (page) =>
      page.locator('#fleet').evaluate((fleet) => ({
        values: [...fleet.querySelectorAll('#search, select')].map(({ value }) => value),
        only: [...fleet.querySelectorAll('input:checked')].map(({ id }) => id),
      }));
    await choose('Group', 'label rack');
    await choose('Colour', 'VCPU');
    await choose('Order', 'use');
    await page.getByRole('searchbox').pressSequentially('rack=r7');
    await page.getByRole('checkbox', { name: 'disabled' }).check();
    const view = { values: ['rack=r7', 'VCPU', 'label rack', 'use'], only: ['only-disabled'] };
    await page.getByRole('listbox').press('Enter');
    await shows('#host-name', 'cn75');

    const shared = await open(t, daemon, { hash: new URL(page.url()).hash });
    await shared.shows('#fleet-count', '1 of 5 hosts');
    await shared.shows('#host-name', 'cn75');
    assert.deepEqual(await viewOf(shared.page), view);

    await page.getByRole('searchbox').fill('');
    await page.goBack();
    await shows('#host-body', 'Choose a host');
    assert.deepEqual(await viewOf(page), view);
    await page.goForward();
    await shows('#host-name', 'cn75');

    await page.evaluate(() => (location.hash = 'group=label+gone&colour=GONE&only=odd'));
    await until(async () => (await page.locator('#fleet-count').textContent()) === '5 hosts');
    assert.deepEqual(await viewOf(page), { values: ['', '', 'zone', 'name'], only: [] });
  });
});
