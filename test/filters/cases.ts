import assert from 'node:assert/strict';
import { test } from 'node:test';
import { engineOf, flavorOf, hostOf, placeAll, refusalOf, verdictOn } from '../support/fixtures.js';

export const specs = (extra_specs) => ({ flavor: flavorOf(1, 1024, extra_specs) });
export const image = (properties) => ({ image: { properties } });

/**
 * Tests one step on the host h1. A case is its name, its setting, and the step's sentence or `passes`.
 * A setting has the `host`'s fields, the metadata of each aggregate that it is `within`, more of the `fleet`,
 * a `policy`, the `guests` forced there beforehand, and the request's fields. It is laid over `common`.
 */
export function testVerdicts(step, common, cases) {
  for (const [name, setting, expected] of cases) {
    test(`${step}: ${name}`, () => {
      const { host, within = [], fleet, policy, guests = [], ...request } = { ...common, ...setting };
      const aggregates = within.map((metadata, at) => ({ name: `a${at}`, hosts: ['h1'], metadata }));
      const engine = engineOf(
        { hosts: [hostOf('h1', host)], aggregates, ...fleet },
        { ...common.policy, ...policy },
      );
      for (const guest of guests) placeAll(engine, { force_hosts: ['h1'], ...guest });
      assert.equal(
        verdictOn(engine, 'h1', request),
        expected === 'passes' ? expected : `${step}: ${expected}`,
      );
    });
  }
}

/** A case is its name, the request's fields, the path at fault within the request, and the message. */
export function testInvalid(subject, cases, policy = {}) {
  for (const [name, request, path, message] of cases) {
    test(`${subject}: ${name} is invalid`, () => {
      const error = refusalOf(engineOf({ hosts: [hostOf('h1')] }, policy), request);
      assert.deepEqual([error.code, error.path], ['invalid', `requests[0].${path}`]);
      assert.match(error.message, message);
    });
  }
}

/** A policy with this filter alone. */
export const enabling = (filter, policy) => ({ policy: { enabled_filters: [filter], ...policy } });
