// Runs every command in the README and in the guides that need only a checkout.
// page.ts has the conventions that their blocks follow.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { MockCloud } from '../openstack/mock-cloud.js';
import { blocksOf } from './page.js';
import { inProject, Reader, RUN_ELSEWHERE } from './reader.js';

const GUIDES = ['first-hour', 'drain-hosts', 'plan-changes', 'compare-policies'];
const read = (path) => readFileSync(inProject(path), 'utf8');

const cloud = await new MockCloud().listen();
after(() => cloud.close());
cloud.addHost('cn1');
cloud.addHost('cn2');
cloud.boot('vm', 'cn1');

describe('the pages', { concurrency: true }, () => {
  for (const page of ['README.md', ...GUIDES.map((name) => `docs/guides/${name}.md`)]) {
    describe(page, { concurrency: false }, () => {
      const reader = new Reader({ 'clouds.yaml': cloud.cloudsYaml.replace('mock:', 'prod:') });
      const blocks = blocksOf(read(page));
      after(() => reader.stopDaemon());
      test('has commands', () => assert.notEqual(blocks.length, 0));
      for (const block of blocks)
        test(block.steps.map(({ line }) => line).join('; '), () => reader.follow(block));
    });
  }
});

for (const [command, [file, words]] of RUN_ELSEWHERE) {
  test(`${command} is left to ${file}`, () => assert.ok(read(file).includes(words)));
}

describe('a page fails', () => {
  const sh = (lines, shows = undefined) =>
    `\`\`\`sh\n${lines}\n\`\`\`\n${shows ? `\n\`\`\`text\n${shows}\n\`\`\`` : ''}`;
  const faults = [
    {
      name: 'with an unknown command',
      page: sh('npm run nothing'),
      says: /nothing runs or checks: npm run nothing/,
    },
    { name: 'with one inside a pipeline', page: sh('echo a | rev'), says: /nothing runs or checks: rev/ },
    {
      name: 'with one inside a list',
      page: `1. Then:\n\n${sh('rev').replace(/^/gm, '   ')}`,
      says: /checks: rev/,
    },
    { name: 'if a command fails early in a pipeline', page: sh('cat none | head'), says: /exited with 1/ },
    { name: 'if a command was to fail', page: sh('echo a # exits 2'), says: /exited with 0/ },
    { name: 'if a line is not printed', page: sh('echo 1.5', '1x5'), says: /the page shows\n1x5/ },
    { name: 'if lines are out of order', page: sh('echo a\necho b', 'b\na'), says: /the page shows\na/ },
    { name: 'if it calls a daemon before it starts one', page: sh('echo localhost:7878'), says: /no daemon/ },
    { name: 'if curl has another address', page: sh('curl --version'), says: /only the daemon/ },
  ];
  for (const { name, page, says } of faults) {
    test(name, () => assert.rejects(new Reader().follow(blocksOf(page)[0]), says));
  }
});

test('a page may continue lines, write files and export variables', async () => {
  const lines = [
    'cat > f <<END',
    'rev | rev',
    'END',
    'export A=$(cat \\',
    '  f) # kept',
    'echo "$A" \'# b\'',
  ];
  await new Reader().follow(
    blocksOf(`\`\`\`sh\n${lines.join('\n')}\n\`\`\`\n\`\`\`text\nrev … rev # b\n\`\`\``)[0],
  );
});
