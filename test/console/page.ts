// A console open in Chromium, for the tests in test/external. Importing this starts the browser.
import assert from 'node:assert/strict';
import { after } from 'node:test';
import { until } from '../server/support.js';
import { launchChromium } from './browser.js';

const browser = await launchChromium();
after(() => browser.close());

export const PHONE = { viewport: { width: 375, height: 667 } };
export const LAPTOP = { viewport: { width: 1280, height: 800 } };

function isInView(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const corners = [
    [left + 3, top + 3],
    [right - 3, bottom - 3],
  ];
  return corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
}

/** The test fails if the page throws, breaks its policy or asks anything of another origin. */
export async function open(t, { http }, { hash = '', ...options } = {}) {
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
    search: async (text) => {
      await page.getByRole('searchbox').fill(text);
      await page.keyboard.press('Enter');
    },
    explain: () => page.getByRole('button', { name: 'Explain' }).click(),
    choose: (name, value) => page.getByRole('combobox', { name, exact: true }).selectOption(value),
    /** Waits until the element is whole, in the window, and not covered or clipped by another. */
    comesIntoView: (selector) => until(() => page.locator(selector).first().evaluate(isInView)),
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
