// The console's files. They hold nothing of the fleet, so they are public; the page calls the ops with a token.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { errorResponse } from './json.js';
import type { Route } from './router.js';
import type { HttpResponse } from './transport.js';

const BUILT = fileURLToPath(new URL('../../dist/console', import.meta.url));
const PAGE = 'index.html';

const ASSET_TYPES = new Map([
  ['.js', 'text/javascript'],
  ['.css', 'text/css'],
  ['.svg', 'image/svg+xml'],
]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make one trusted, no string can be parsed as markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const NOT_BUILT = errorResponse({
  code: 'not_found',
  reason: 'console_not_built',
  message: 'this copy of billet was built without its console; run `npm run build` and start it again',
});

/** Every address in them is relative, so a proxy may serve the daemon under a path of its own. */
export async function consoleRoutes(folder = BUILT): Promise<Route[]> {
  const ways = [get('/', redirect('console')), get('/console/', redirect('../console'))];
  if (!existsSync(join(folder, PAGE))) return [...ways, get('/console', NOT_BUILT)];

  const routes = [...ways, get('/console', await file(join(folder, PAGE), 'text/html'))];
  for (const name of await readdir(folder, { recursive: true })) {
    const type = ASSET_TYPES.get(extname(name));
    if (type) routes.push(get(`/console/${name.replaceAll(sep, '/')}`, await file(join(folder, name), type)));
  }
  return routes;
}

function get(path: string, response: HttpResponse): Route {
  return { method: 'GET', path, isPublic: true, handle: () => response };
}

function redirect(location: string): HttpResponse {
  return { status: 302, headers: { location }, body: '' };
}

async function file(path: string, type: string): Promise<HttpResponse> {
  const headers = {
    'content-type': `${type}; charset=utf-8`,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-cache',
  };
  return { status: 200, headers, body: await readFile(path, 'utf8') };
}
