import { StoreError } from './store.js';

// An `@` anywhere but before the host is refused: it means that a password was cut at a `/`, `?` or `#`. So is
// an `=` in the parts that are shown: it means that a parameter, maybe the password, was joined on without a `?`.
const POSTGRES_URL =
  /^postgres(?:ql)?:\/\/(?:([^:/?#=]*)(?::[^/?#]*)?@)?((?:\[[^\]@=]+\]|[^@:/?#,=]*)(?::\d+)?(?:\/[^@?#=]*)?)(?:\?[^@#]*)?$/i;

export const isUrl = (location: string) => /^\s*[a-z][a-z\d+]*:\/\//i.test(location);

/** The URL without its password and parameters. If it is malformed, the error quotes none of it. */
export function postgresName(url: string): string {
  const [, user, place] = POSTGRES_URL.exec(url.trim()) ?? [];
  if (place !== undefined) return `postgres://${user ? `${user}@` : ''}${place}`;
  throw new StoreError(
    "the store's URL must have the form postgres://USER@HOST:PORT/DATABASE?PARAMETERS, with one host; " +
      'percent-encode any / ? # or @ in a password, or give it in PGPASSWORD',
  );
}
