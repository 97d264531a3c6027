// Small builders for hosts, flavors and an engine, and short ways to ask it.
import assert from 'node:assert/strict';
import { parseCpuset } from '../../src/model/cpuset.js';
import { BilletError, Engine } from '../../src/engine/index.js';

const AMPLE = { VCPU: 64, MEMORY_MB: 262_144, DISK_GB: 2000 };

/** An ample host. Its `inventory` is laid over the default one, and a bare number there is a total. */
export function hostOf(name, { inventory = {}, ...fields } = {}) {
  const classes = Object.entries({ ...AMPLE, ...inventory }).map(([resource, given]) => [
    resource,
    typeof given === 'number' ? { total: given } : given,
  ]);
  return { name, inventory: Object.fromEntries(classes), ...fields };
}

/** A host whose CPU inventory is that of its nodes. They count from 0 and have 64 GiB unless they say. */
export function numaHostOf(name, nodes, { inventory = {}, ...fields } = {}) {
  const numa = nodes.map((node, id) => ({ id, memory_mb: 65_536, ...node }));
  const cpus = (field) => numa.reduce((sum, node) => sum + parseCpuset(node[field] ?? '').length, 0);
  const totals = { VCPU: cpus('shared_cpus'), PCPU: cpus('dedicated_cpus') };
  return hostOf(name, { numa, inventory: { ...totals, ...inventory }, ...fields });
}

export function flavorOf(vcpus = 1, ram = 1024, extra_specs = undefined) {
  return { vcpus, ram, ...(extra_specs && { extra_specs }) };
}

export function pinnedFlavorOf(vcpus = 1, specs = {}, ram = 1024) {
  return flavorOf(vcpus, ram, { 'hw:cpu_policy': 'dedicated', ...specs });
}

/** `policy` is laid over billet's defaults, and `options` are the engine's other ones. */
export function engineOf(fleet = {}, policy = {}, options = {}) {
  const engine = new Engine({ policy, ...options });
  engine.call('apply', { fleet });
  return engine;
}

let lastId = 0;

/** A request for one small instance with a fresh id, but for what `fields` say. */
export function requestOf(fields = {}) {
  return { instances: [`guest-${++lastId}`], flavor: flavorOf(), ...fields };
}

export function outcomeOf(engine, fields) {
  return engine.call('schedule', { requests: [requestOf(fields)] })[0];
}

/** The placements of a request that must succeed. */
export function placeAll(engine, fields) {
  const { placements, error } = outcomeOf(engine, fields);
  assert.ok(placements, error?.message);
  return placements;
}

export function place(engine, fields) {
  return placeAll(engine, fields)[0];
}

/** The error of a request that must fail. */
export function refusalOf(engine, fields) {
  const { placements, error } = outcomeOf(engine, fields);
  assert.ok(error, `it was placed on ${placements?.[0].host}`);
  return error;
}

/** The body of the BilletError that `run` must throw. */
export function errorOf(run) {
  try {
    run();
  } catch (error) {
    if (error instanceof BilletError) return error.body;
    throw error;
  }
  assert.fail('nothing was thrown');
}

export function fits(engine, fields) {
  return engine.call('capacity', { request: requestOf(fields) }).fits;
}

export function explain(engine, fields) {
  return engine.call('explain', { request: requestOf(fields), limit: 1000 });
}

export function listed(engine, kind, name) {
  return engine.call('list', { kind, names: [name] }).items[0];
}

/** `passes`, or each step that stops the host, as `step: sentence`. */
export function verdictOn(engine, host, fields) {
  const { lacks } = engine.call('explain', { request: requestOf(fields), host }).host;
  if (lacks === undefined) return 'passes';
  return lacks.map(({ filter, message }) => `${filter}: ${message}`).join('; ');
}

/** Until the test ends, every slice of time is over at once. A mock would be slow: it keeps a stack for each call. */
export function hurryClock(t) {
  let clock = 0;
  performance.now = () => clock++;
  t.after(() => delete performance.now);
}
