// Gets a token, and the addresses of the services, from Keystone.
import { BilletError, invalid, quote } from '../model/errors.js';
import { compact } from '../model/values.js';
import type { Settings } from './clouds.js';
import { cloudFailure, describe, type Http } from './http.js';

export interface Token {
  readonly id: string;
  /** By this machine's clock. */
  readonly renewAtMs: number;
  readonly catalog: { type: string; endpoints: { interface: string; region_id?: string; url: string }[] }[];
}

const RENEW_AFTER_SHARE = 0.8;

export async function signIn(http: Http, settings: Settings): Promise<Token> {
  const base = settings.auth_url?.replace(/(\/v3)?\/*$/, '') ?? lacks('auth_url');
  const url = urlOf(`${base}/v3/auth/tokens`, 'auth_url');
  const { status, headers, body } = await http.persist('POST', url, {}, { auth: authOf(settings) });
  const id = headers['x-subject-token'];
  const { token } = (body ?? {}) as {
    token?: { issued_at: string; expires_at: string; catalog?: Token['catalog'] };
  };
  if (token && typeof id === 'string') {
    const lifeMs = Date.parse(token.expires_at) - Date.parse(token.issued_at);
    return { id, renewAtMs: Date.now() + lifeMs * RENEW_AFTER_SHARE, catalog: token.catalog ?? [] };
  }
  // Keystone's own message may quote the request, secret and all.
  const answer = `${describe('POST', url)} answered ${status}`;
  if (status !== 400 && status !== 401) throw cloudFailure(`${answer}, with no token`);
  const message = `${answer}; check the credential, or the user, password, project and their domains`;
  throw new BilletError({ code: 'unauthorized', reason: 'cloud_refused', message });
}

/** Undefined if the catalog has no such service. */
export function endpointOf({ catalog }: Token, type: string, settings: Settings): URL | undefined {
  const option = `${type}_endpoint_override`;
  if (settings[option]) return urlOf(settings[option], option);
  const face = (settings.interface ?? settings.endpoint_type ?? 'public').replace(/URL$/, '');
  const all = catalog.flatMap((service) => (service.type === type ? service.endpoints : []));
  const found = all.filter(
    (each) => each.interface === face && each.region_id === (settings.region_name ?? each.region_id),
  );
  const regions = new Set(found.map(({ region_id }) => quote(region_id ?? '')));
  if (regions.size > 1) throw invalid('', `set region_name to one of ${[...regions].join(', ')}`);
  return found[0] && urlOf(found[0].url, `the ${type} endpoint`);
}

function authOf(settings: Settings): object {
  const {
    application_credential_secret: secret,
    auth_type: type = secret ? 'applicationcredential' : 'password',
  } = settings;
  const domainOf = (whose: string) => {
    const [id, name] = ['id', 'name'].map((by) => settings[`${whose}_domain_${by}`]);
    if (id ?? name) return id ? { id } : { name };
    return settings.domain_name
      ? { name: settings.domain_name }
      : { id: settings.domain_id ?? settings.default_domain ?? 'default' };
  };
  const user = () =>
    settings.user_id
      ? { id: settings.user_id }
      : { name: settings.username ?? lacks('username'), domain: domainOf('user') };

  if (/^(v3)?applicationcredential$/.test(type)) {
    const { application_credential_id: id, application_credential_name: name } = settings;
    const which = id ? { id } : { name: name ?? lacks('application_credential_id'), user: user() };
    const application_credential = { ...which, secret: secret ?? lacks('application_credential_secret') };
    return { identity: { methods: ['application_credential'], application_credential } };
  }
  if (!/^(v3)?password$/.test(type))
    throw invalid(
      '',
      `auth_type ${quote(type)} is not supported; use a password or an application credential`,
    );
  const { project_id: id = settings.tenant_id, project_name: name = settings.tenant_name } = settings;
  const project = id ? { id } : compact({ name: name ?? lacks('project_name'), domain: domainOf('project') });
  const password = { user: { ...user(), password: settings.password ?? lacks('password') } };
  return { identity: { methods: ['password'], password }, scope: { project } };
}

function lacks(setting: string): never {
  const message = `the cloud has no ${setting}; set it in clouds.yaml, or as OS_${setting.toUpperCase()} for the cloud envvars`;
  throw invalid('', message, 'missing_field');
}

function urlOf(text: string, what: string): URL {
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw invalid('', `${what} must be an http or https URL`);
}
