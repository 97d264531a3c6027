import assert from 'node:assert/strict';
import { BilletError } from '../../src/engine/index.js';
import { answerPlacement } from '../../src/placement/api.js';
import { NO_AUTH } from '../../src/placement/callers.js';
import { engineOf } from '../support/fixtures.js';

export const uuid = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;
export const SHARING = 'MISC_SHARES_VIA_AGGREGATE';

/** Runs each task to its end, and calls `atPause` at each of its pauses. */
export const performOn =
  (engine, atPause = () => {}) =>
  async (task) => {
    try {
      for (const work = engine.perform(task); ; atPause()) {
        const { done, value } = work.next();
        if (done) return { result: value };
      }
    } catch (error) {
      if (error instanceof BilletError) return { error: error.body };
      throw error;
    }
  };

/** Placement's API with no socket, as its administrator. A request is like `GET /traits`. */
export class Api {
  constructor(private readonly perform) {}

  async send(request, body = undefined, { version = 39, ...given } = {}) {
    const [, method, path, query = ''] = /^(\w+) ([^?]*)(?:\?(.*))?$/s.exec(request);
    const headers = {
      'x-auth-token': 'admin',
      'openstack-api-version': `placement 1.${version}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...given,
    };
    const json = () => JSON.parse(JSON.stringify(body ?? {}));
    const asked = {
      method,
      path,
      query,
      headers,
      origin: 'http://billet',
      hasBody: body !== undefined,
      json,
    };
    const answer = await answerPlacement(asked, NO_AUTH, this.perform);
    const parsed =
      answer.headers['content-type'] === 'application/json' ? JSON.parse(answer.body) : answer.body;
    return { ...answer, body: parsed, error: parsed.errors?.[0] };
  }

  async must(request, body = undefined, options = {}) {
    const answer = await this.send(request, body, options);
    assert.ok(answer.status < 300, `${request}: ${answer.error?.detail}`);
    return answer.body;
  }

  /** Replaces a provider's `inventories`, `traits` or `aggregates`. */
  async set(provider, part, value, options = {}) {
    const { generation } = await this.must(`GET /resource_providers/${provider}`);
    const body = { [part]: value, resource_provider_generation: generation };
    return this.send(`PUT /resource_providers/${provider}/${part}`, body, options);
  }

  /** Gives its UUID. */
  async add(name, { totals = {}, parent = null, traits = undefined, aggregates = undefined } = {}) {
    const made = await this.must('POST /resource_providers', { name, parent_provider_uuid: parent });
    const inventories = Object.fromEntries(Object.entries(totals).map(([key, total]) => [key, { total }]));
    for (const [part, value] of Object.entries({ inventories, traits, aggregates }))
      if (value) assert.equal((await this.set(made.uuid, part, value)).error, undefined);
    return made.uuid;
  }

  async claim(consumer, byProvider, fields = {}) {
    const { consumer_generation = null } = await this.must(`GET /allocations/${consumer}`);
    return this.send(`PUT /allocations/${consumer}`, writeOf(byProvider, { consumer_generation, ...fields }));
  }

  /** By provider's name: all that the API says of it. */
  async books() {
    const books = {};
    for (const { links, ...provider } of (await this.must('GET /resource_providers')).resource_providers) {
      books[provider.name] = provider;
      for (const part of ['inventories', 'usages', 'traits', 'aggregates', 'allocations'])
        provider[part] = (await this.must(`GET /resource_providers/${provider.uuid}/${part}`))[part];
    }
    return books;
  }
}

export const writeOf = (byProvider, fields = {}) => ({
  allocations: Object.fromEntries(Object.entries(byProvider).map(([key, resources]) => [key, { resources }])),
  project_id: 'project',
  user_id: 'user',
  consumer_generation: null,
  consumer_type: 'INSTANCE',
  ...fields,
});

export function cloudOf(fleet = {}, policy = {}, options = {}) {
  const engine = engineOf(fleet, policy, options);
  return { engine, api: new Api(performOn(engine)) };
}
