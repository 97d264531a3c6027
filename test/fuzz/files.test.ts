// The readers of files, and of stored records.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { readConfig } from '../../src/formats/config-file.js';
import { readFleet } from '../../src/formats/fleet-file.js';
import { readRequests } from '../../src/formats/request-file.js';
import { readTokens } from '../../src/formats/tokens-file.js';
import { parseColumns } from '../../src/formats/trace-columns.js';
import { readTrace } from '../../src/formats/trace.js';
import { Engine } from '../../src/engine/index.js';
import { seal } from '../../src/store/checksum.js';
import { encodeRecord } from '../store/fixtures.js';
import { formatChanges, load, StoreError } from '../../src/store/index.js';
import { runs } from '../properties/dice.js';
import { MemoryStore } from '../store/memory-store.js';
import { scratchFolder } from '../support/daemon.js';
import { byteDamage, damagedText, damagedValue, fuzz, outcomeOf } from './damage.js';
import { CALLS, FLEET, POLICY } from './samples.js';

const NOVA_CONF = `[DEFAULT]
cpu_allocation_ratio = 4.0
zone = z1
default_schedule_zone = \${zone}
# A comment.
[filter_scheduler]
enabled_filters = ComputeFilter,
  NUMATopologyFilter
ram_weight_multiplier: -1
shuffle_best_same_weighed_hosts = "true"
[metrics]
weight_setting = load=-1.5, temp=2
`;
const ALIAS = { name: 'gpu', vendor_id: '10de', product_id: '20b5', numa_policy: 'preferred', traits: 'A' };
const TRACE = 'A title\nid,vcpus,ram_gb,disk_gb,arrival,lifetime\n"a",2,0.5,,0,10\nb,4,8,20,1.5,\n';
const SECRET = 'never0to0be0quoted0'.repeat(3);
const TOKENS = {
  tokens: ['ab', 'cd'].map((name) => ({ name, roles: ['read', 'host'], sha256: name.repeat(32) })),
};
const SMALL_FLEET = { hosts: FLEET.hosts.slice(1), flavors: FLEET.flavors };
const ANCHORED =
  'x-base: &base {enabled: true}\nhosts:\n  - {<<: *base, name: a}\n---\nimages: [{name: i}]\n';

const yaml = (value) =>
  fc.oneof(
    damagedText(stringify(value)),
    damagedValue(value).map((each) => stringify(each)),
  );
const json = (value) =>
  fc.oneof(
    damagedText(JSON.stringify(value)),
    damagedValue(value).map((each) => JSON.stringify(each)),
  );
/** A configuration is read in full only once an engine has taken it. */
const start = async (path) => new Engine({ policy: (await readConfig(path)).config.policy });

const readers = [
  { file: 'nova.conf', read: start, texts: damagedText(NOVA_CONF) },
  { file: 'aliases.conf', read: start, texts: json([ALIAS]).map((text) => `[pci]\nalias = ${text}\n`) },
  {
    file: 'billet.yaml',
    read: start,
    texts: yaml({ pci_aliases: POLICY.pci_aliases, max_attempts: 3, weight_classes: ['RAMWeigher'] }),
  },
  { file: 'fleet.yaml', read: readFleet, texts: fc.oneof(yaml(SMALL_FLEET), damagedText(ANCHORED)) },
  { file: 'fleet.json', read: readFleet, texts: json(SMALL_FLEET) },
  { file: 'requests.yaml', read: readRequests, texts: yaml(CALLS.schedule.requests) },
  { file: 'trace.csv', read: readTrace, texts: damagedText(TRACE, TRACE.replaceAll(',', ';')) },
  {
    file: 'tokens.yaml',
    read: readTokens,
    texts: fc.oneof(yaml(TOKENS), damagedText(`tokens:\n  - ${SECRET}\n`)),
  },
  { file: 'tokens.json', read: readTokens, texts: json(TOKENS) },
];

for (const { file, read, texts } of readers) {
  test(`fuzz: ${file}`, () => {
    const path = join(scratchFolder(), file);
    return fuzz(runs(60), texts, async (text) => {
      writeFileSync(path, text);
      const { error } = await outcomeOf(() => read(path));
      assert.ok(!error?.message.includes(SECRET.slice(0, 24)));
      return !error;
    });
  });
}

test("fuzz: a trace's columns", () =>
  fuzz(runs(200), damagedText('id=vmid, vcpus=cpu,ram_gb=Memory GB'), async (text) => {
    return !(await outcomeOf(() => parseColumns(text))).error;
  }));

const entries = [];
const engine = new Engine({ policy: POLICY, onEntry: (entry) => entries.push(entry) });
engine.call('apply', CALLS.apply);
engine.call('schedule', { requests: [{ instances: ['vm'], flavor: 'small' }] });
for (const op of ['schedule', 'move']) engine.call(op, CALLS[op]);
const { key, bytes: RECORD } = seal({ key: entries.at(-1).revision, bytes: encodeRecord(entries) });

/** Whether a store with this one record loads. If not, it must be refused as damaged and left alone. */
async function loads(bytes) {
  const store = new MemoryStore();
  await store.write([...formatChanges(), { table: 'journal', key, bytes }]);
  const failure = await load(store).then(
    () => undefined,
    (error) => error,
  );
  assert.ok(failure === undefined || failure instanceof StoreError, failure);
  assert.equal(store.writes.length, 1);
  return failure === undefined;
}

test('fuzz: a stored record that is damaged never loads', async () => {
  assert.ok(await loads(RECORD));
  const property = fc.asyncProperty(byteDamage, async (damage) => {
    const bytes = damage(RECORD);
    assert.equal(await loads(bytes), bytes.equals(RECORD));
  });
  await fc.assert(property, runs(100));
});

test('fuzz: the decoder, behind a checksum that passes', () =>
  fuzz(runs(200), byteDamage, (damage) => loads(seal({ key, bytes: damage(RECORD) }).bytes)));
