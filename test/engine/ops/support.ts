// An engine under watch: every answer must fit its schema, and a call that fails must change nothing.
import assert from 'node:assert/strict';
import { TypeCompiler } from '@sinclair/typebox/compiler';
import { ErrorBody } from '../../../src/model/errors.js';
import { KINDS } from '../../../src/model/fleet.js';
import { OPS } from '../../../src/model/ops.js';
import { BilletError, Engine, SavedState } from '../../../src/engine/index.js';
import { entriesOf } from '../../../src/store/record-reader.js';
import { encodeRecord } from '../../store/fixtures.js';
import { flavorOf, hostOf, numaHostOf } from '../../support/fixtures.js';

export const START_MS = 1_700_000_000_000;

const compiled = new Map();

function assertFits(schema, value) {
  if (!compiled.has(schema)) compiled.set(schema, TypeCompiler.Compile(schema));
  const check = compiled.get(schema);
  if (check.Check(value)) return;
  const { path, message } = check.Errors(value).First();
  assert.fail(`${path}: ${message}, in ${JSON.stringify(value)}`);
}

/** It has the `call` of an engine, so the shared fixtures take it for one. */
export class Cloud {
  nowMs = START_MS;
  entries = [];

  constructor(fleet = {}, policy = {}, options = {}) {
    this.options = {
      policy,
      now: () => this.nowMs,
      onEntry: (entry) => this.entries.push(entry),
      ...options,
    };
    this.engine = new Engine(this.options);
    this.call('apply', { fleet });
  }

  get revision() {
    return this.engine.revision;
  }

  call(op, args) {
    try {
      const result = this.engine.call(op, args);
      assertFits(OPS[op].result, result);
      return result;
    } catch (error) {
      if (error instanceof BilletError) assertFits(ErrorBody, error.body);
      throw error;
    }
  }

  /** The error of a call that must fail as a whole. */
  error(op, args) {
    let body;
    this.unchangedBy(() =>
      assert.throws(
        () => this.call(op, args),
        (error) => {
          if (!(error instanceof BilletError)) throw error;
          body = error.body;
          return true;
        },
      ),
    );
    return body;
  }

  unchangedBy(run) {
    const before = this.state();
    const result = run();
    assert.deepEqual(this.state(), before);
    return result;
  }

  /** A copy of all that a client can read. */
  state() {
    const lists = [...KINDS, 'zones'].map((kind) => [kind, this.call('list', { kind }).items]);
    const state = { revision: this.revision, ...Object.fromEntries(lists), ...this.call('allocations', {}) };
    return JSON.parse(JSON.stringify(state));
  }

  /** Starts a new engine from the journal, as the store encodes it. It must show the same state. */
  restart(policy = this.options.policy) {
    this.options.policy = policy;
    this.unchangedBy(() => {
      const saved = new SavedState();
      for (const entry of entriesOf(encodeRecord(this.entries))) saved.replay(entry);
      this.engine = new Engine({ ...this.options, saved });
    });
  }

  pass(ms) {
    this.nowMs += ms;
    this.engine.tick();
  }

  schedule(...requests) {
    return this.call('schedule', { requests });
  }

  /** Places one guest under a chosen id. */
  boot(instance, fields = {}) {
    const [{ placements, error }] = this.schedule({ instances: [instance], flavor: flavorOf(), ...fields });
    assert.ok(placements, error?.message);
    return placements[0];
  }

  adopt(instance, host, fields = {}) {
    return this.call('adopt', { allocations: [{ instance, host, flavor: flavorOf(), ...fields }] })[0];
  }

  host(name) {
    return this.call('list', { kind: 'hosts', names: [name] }).items[0];
  }

  patchHost(name, fields) {
    return this.call('patch', { kind: 'hosts', name, ...fields });
  }

  used(host, resource = 'VCPU') {
    return this.host(host).use.resources[resource].used;
  }

  allocation(instance) {
    return this.call('allocations', { instances: [instance] }).allocations[0];
  }

  ids(query = {}) {
    return this.call('allocations', query).allocations.map(({ instance }) => instance);
  }
}

/** Equal hosts, named h1, h2 and so on. */
export function hostsOf(count, fields = {}) {
  return Array.from({ length: count }, (_, at) => hostOf(`h${at + 1}`, fields));
}

export function pinnedHostOf(name, cpus = '0-3', fields = {}) {
  return numaHostOf(name, [{ dedicated_cpus: cpus }], fields);
}

/** The parts of an error that a program reads. */
export function gist({ code, reason, path }) {
  return [code, reason, path].filter(Boolean).join(' ');
}

export const GPU = { address: '0000:3b:00.0', vendor_id: '10de' };
export const GPU_POLICY = { pci_aliases: [{ name: 'gpu', vendor_id: '10de' }] };
export const GPU_FLAVOR = flavorOf(1, 1024, { 'pci_passthrough:alias': 'gpu:1' });
