// A snapshot's hosts go to the store and back as columns. The plain twin of that is one record a host.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Engine, SavedState } from '../../src/engine/index.js';
import { StoredState } from '../../src/fleet/stored-state.js';
import { finish } from '../../src/model/steps.js';
import { performSnapshot } from '../../src/store/pieces.js';
import { fold } from '../../src/store/record-reader.js';
import { allocationsIn, attempt, hostsIn } from '../properties/calls.js';
import { forSeeds } from '../properties/dice.js';
import { randomCall } from '../properties/life.js';
import { World } from '../properties/world.js';
import { engineOf, hostOf } from '../support/fixtures.js';

const now = () => 1;

function piecesOf(engine) {
  const { image, release } = finish(engine.fork());
  const pieces = Array.from(performSnapshot({ image, firstKey: 0 }), (piece) => Buffer.from(piece));
  release();
  return pieces;
}

function stored(revision, pieces, entries = []) {
  const saved = new StoredState(revision);
  for (const piece of pieces) fold(saved, piece, () => true);
  for (const entry of entries) saved.replay(entry);
  return saved;
}

function plain(entries) {
  const saved = new SavedState();
  for (const entry of entries) saved.replay(entry);
  return saved;
}

test('hosts restored in bulk, with later edits and under another policy, are as if put one by one', () =>
  forSeeds(8, (dice) => {
    const world = new World(dice, { hosts: 60, always: ['numa', 'devices'], chance: 0.6 });
    const entries = [];
    const engine = engineOf(world.fleet, world.policy, { now, onEntry: (entry) => entries.push(entry) });
    const churn = (...engines) => {
      const scene = { hosts: hostsIn(engines[0]), allocations: allocationsIn(engines[0]) };
      for (let calls = 0; calls < 50; calls++) {
        const [op, args] = randomCall(world, scene);
        const [first, ...others] = engines.map((each) => attempt(each, op, args));
        for (const other of others) assert.deepEqual(other, first);
      }
    };
    churn(engine);
    const [{ revision }, pieces] = [engine, piecesOf(engine)];
    churn(engine);
    const empty = hostsIn(engine).filter(({ use }) => use.instances === 0);
    for (const { name } of empty.slice(0, 2)) attempt(engine, 'remove', { hosts: [name] });
    attempt(engine, 'apply', { fleet: { hosts: empty.slice(1, 2).map(({ name }) => hostOf(name)) } });

    const later = entries.slice(revision);
    assert.deepEqual(
      stored(revision, pieces, later).unpackHosts().objects.get('hosts'),
      plain(entries).objects.get('hosts'),
    );
    const policy = { ...world.policy, isolate_cores: !world.policy.isolate_cores };
    const twins = [stored(revision, pieces, later), plain(entries)].map(
      (saved) => new Engine({ policy, now, random: () => 0, saved }),
    );
    assert.deepEqual(hostsIn(twins[0]), hostsIn(twins[1]));
    churn(...twins);
  }));

test('many hosts, and hosts with long documents, take several pieces', () => {
  const hosts = Array.from({ length: 2300 }, (_, at) =>
    hostOf(`h${at}`, {
      labels: at < 200 ? { note: `${at}`.padEnd(2000) } : undefined,
      inventory: { VCPU: 8, [`CUSTOM_${at >> 6}`]: { total: 2 ** 40 - at, allocation_ratio: 0.1 } },
      traits: [`CUSTOM_${at >> 4}`],
    }),
  );
  const engine = engineOf({ hosts });
  const saved = stored(engine.revision, piecesOf(engine));
  assert.ok(saved.hostBatches.length > 4);
  const lastTraits = saved.hostBatches.at(-1).layout.traitNames;
  assert.deepEqual([lastTraits.includes('CUSTOM_143'), lastTraits.includes('CUSTOM_0')], [true, false]);
  assert.deepEqual(hostsIn(new Engine({ saved })), hostsIn(engine));
});

// Stores hold these bytes for ever. If this fails, the format has changed and needs a new version.
test('a piece of hosts is read as it was written', () => {
  const fixture = (name) => readFileSync(new URL(`format-2/${name}`, import.meta.url));
  const { objects } = stored(0, [fixture('hosts.bin')]).unpackHosts();
  assert.deepEqual([...objects.get('hosts').values()], JSON.parse(fixture('hosts.json')));
});
