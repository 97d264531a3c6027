// The real lscpu, in each language of Debian's util-linux-locales.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { hostFrom } from '../formats/import/support.js';

const LOCALES = '/usr/share/locale';
const languages = readdirSync(LOCALES).filter((name) =>
  existsSync(`${LOCALES}/${name}/LC_MESSAGES/util-linux.mo`),
);

const lscpu = (flags, LANGUAGE) =>
  execFileSync('lscpu', flags, { encoding: 'utf8', env: { ...process.env, LC_ALL: 'C.UTF-8', LANGUAGE } });

for (const flags of [[], ['-J'], ['-e'], ['-p=cpu,node,core,online']]) {
  test(`lscpu ${flags} gives the same host in every language`, async () => {
    const english = await hostFrom({ file: lscpu(flags, 'en') });
    const outputs = new Set(languages.map((language) => lscpu(flags, language)));
    assert.ok(outputs.size > 5, "lscpu is not translated: install Debian's util-linux-locales");
    for (const file of outputs) assert.deepEqual(await hostFrom({ file }), english, file);
  });
}
