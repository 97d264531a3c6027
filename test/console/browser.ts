import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
  '--no-first-run',
];

export function launchChromium() {
  const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error('chromium is not on PATH; on Debian, install the package chromium');
  return chromium.launch({ executablePath, args: OFFLINE });
}

/** Calls a daemon in this process, and throws its error. */
export async function call({ service }, op, args) {
  const { result, error } = await service.call(op, args);
  if (error) throw new Error(`${op}: ${error.message}`);
  return result;
}
