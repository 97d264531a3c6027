// The search, with its shortcuts, against a walk through every way to give each demand a provider.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { StoredProvider } from '../../src/fleet/providers.js';
import { quickestFit } from '../../src/providers/class-by-class.js';
import { ProviderFit } from '../../src/providers/provider-fit.js';
import { ProviderSearch } from '../../src/providers/search.js';
import { forSeeds } from '../properties/dice.js';
import { engineOf, flavorOf, hostOf } from '../support/fixtures.js';

const CLASSES = ['A', 'B'];
const TRAITS = ['X', 'Y', 'Z'];

function randomProviders(dice) {
  const models = Array.from({ length: 2 }, () => ({
    inventory: Object.fromEntries(
      dice
        .share(CLASSES, 0.8)
        .map((name) => [name, { total: dice.between(2, 5), max_unit: dice.between(2, 4) }]),
    ),
    traits: dice.share(TRAITS, 0.5),
  }));
  return Array.from({ length: dice.between(2, 6) }, (_, at) => {
    const parent = at === 0 ? undefined : `p${dice.chance(0.7) ? 0 : dice.between(0, at - 1)}`;
    return new StoredProvider(
      { name: `p${at}`, parent, ...dice.pick(models) },
      new Map([['A', dice.pick([0, 0, 1])]]),
    );
  });
}

function randomRequest(dice) {
  const suffixes = ['', '1', '2', '3'].slice(0, dice.between(1, 4));
  const groups = suffixes.map((suffix) => ({
    suffix,
    resources: Object.fromEntries(
      (suffix === '' ? CLASSES : dice.share(CLASSES, 0.6)).map((name) => [name, dice.between(1, 2)]),
    ),
    required: dice.chance(0.4) ? [dice.several(TRAITS, 2)].filter((list) => list.length > 0) : [],
    forbidden: dice.share(TRAITS, 0.05),
  }));
  const sameSubtree = dice.chance(0.4) && suffixes.length > 2 ? [suffixes.slice(-2)] : [];
  return { groups, isolates: dice.chance(0.4), sameSubtree };
}

function* everyChoice(providers, length) {
  if (length === 0) return yield [];
  for (const start of everyChoice(providers, length - 1))
    for (const each of providers) yield [...start, each];
}

function holds({ groups, isolates, sameSubtree }, demands, providers, choice) {
  const takenBy = (suffix) => choice.filter((_, at) => demands[at].group.suffix === suffix);
  const chain = (provider) =>
    provider ? [provider, ...chain(providers.find(({ name }) => name === provider.parent))] : [];
  const fits = (provider, name) => {
    const amounts = demands.map(({ resources }, at) => (choice[at] === provider && resources[name]) || 0);
    const sum = amounts.reduce((a, b) => a + b);
    return sum === 0 || (provider.gives(name, sum) && provider.used(name) + sum <= provider.limit(name));
  };
  const hasTraits = ({ suffix, required, forbidden }) => {
    const has = (trait) => takenBy(suffix).some((provider) => provider.hasTrait(trait));
    return required.every((anyOf) => anyOf.some(has)) && !forbidden.some(has);
  };
  const suffixed = groups.slice(1).flatMap(({ suffix }) => takenBy(suffix));
  return (
    providers.every((provider) => CLASSES.every((name) => fits(provider, name))) &&
    groups.every(hasTraits) &&
    (!isolates || new Set(suffixed).size === suffixed.length) &&
    sameSubtree
      .map((suffixes) => suffixes.flatMap(takenBy))
      .every((taken) => taken.some((top) => taken.every((each) => chain(each).includes(top))))
  );
}

test('the search finds every solution, in order, however often it pauses', async () => {
  const outcomes = new Set();
  await forSeeds(120, (dice) => {
    const [providers, request] = [randomProviders(dice), randomRequest(dice)];
    const search = new ProviderSearch(request);
    const names = (choice) => choice.map(({ name }) => name).join();
    const found = [];
    search.start(providers);
    for (let state; (state = search.next(search.steps + 7)) !== 'exhausted';)
      if (state === 'found') found.push(names(search.chosen));
    const all = [...everyChoice(providers, search.demands.length)];
    assert.deepEqual(
      found,
      all.filter((choice) => holds(request, search.demands, providers, choice)).map(names),
    );
    outcomes.add(found.length > 0);
  });
  assert.equal(outcomes.size, 2);
});

test('like devices are not tried in every order', () => {
  const device = (at) => new StoredProvider({ name: `d${at}`, inventory: { A: { total: 3 } } }, new Map());
  const groups = Array.from({ length: 13 }, (_, at) => ({
    suffix: `${at}`,
    resources: { A: 2 },
    required: [],
    forbidden: [],
  }));
  const search = new ProviderSearch({ groups, isolates: false, sameSubtree: [] });
  search.start(Array.from({ length: 12 }, (_, at) => device(at)));
  assert.equal(search.next(10_000), 'exhausted');
});

test('a plain request, taken class by class, gets what the search gives it', async () => {
  const outcomes = new Set();
  await forSeeds(40, (dice) => {
    const inventory = () => ({
      A: { total: dice.between(0, 4) },
      B: { total: 4, step_size: dice.between(1, 2) },
    });
    const providers = ['p', 'q', 'r'].map((name) => ({
      name,
      inventory: inventory(),
      ...dice.pick([{ parent: 'h' }, { shared_with: ['all'] }, { shared_with: [] }]),
    }));
    const hosts = [hostOf('h', { inventory: dice.chance(0.5) ? inventory() : {} })];
    const engine = engineOf({ hosts, providers, aggregates: [{ name: 'all', hosts: ['h'] }] });
    const { state } = engine.core;
    const resources = { MEMORY_MB: 1, A: dice.between(1, 2), B: dice.between(1, 2) };
    const noTraits = { required: [], forbidden: [] };
    const request = { groups: [{ suffix: '', resources, ...noTraits }], isolates: false, sameSubtree: [] };
    const fits = [
      quickestFit(request, noTraits, state.hosts, state.providers),
      new ProviderFit(request, state.hosts, state.providers),
    ];
    assert.notEqual(fits[0].constructor, ProviderFit);
    const flavor = flavorOf(1, 1, { 'resources:A': resources.A, 'resources:B': resources.B });
    for (let guest = 0; guest < 5; guest++) {
      const [quick, plain] = fits.map((fit) => [fit.passes(0), fit.assign(0, undefined)]);
      assert.deepEqual(quick, plain);
      outcomes.add(`${plain[0]} ${Object.keys(plain[1]?.providers ?? {}).length}`);
      engine.call('schedule', { requests: [{ instances: [`vm${guest}`], flavor }] });
    }
  });
  assert.deepEqual([...outcomes].sort(), ['false 0', 'true 0', 'true 1', 'true 2']);
});
