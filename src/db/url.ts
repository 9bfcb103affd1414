import { LastunitError } from '../rules/errors.js';
import type { Dialect } from './connection.js';

const SCHEMES: Record<string, Dialect['name']> = {
  'sqlite:': 'sqlite',
  'mysql:': 'mysql',
  'mariadb:': 'mysql',
  'postgres:': 'postgres',
  'postgresql:': 'postgres',
};

export const MEMORY_URL = 'sqlite::memory:';

/** A URL that names a Unix socket in its parameters may leave its host out, which `URL` does not allow. */
export const withHost = (url: string): string =>
  !URL.canParse(url) && /[?&](host|socket|socketPath)=/.test(url) ? url.replace('@/', '@localhost/') : url;

export function dialectNameOf(given: string): Dialect['name'] {
  const url = withHost(given);
  if (/^sqlite:./.test(url)) return 'sqlite';
  const name = URL.canParse(url) ? SCHEMES[new URL(url).protocol] : undefined;
  if (name && name !== 'sqlite') return name;
  // The URL is not repeated: where it does not parse, its password cannot be found and hidden.
  throw new LastunitError(
    'invalid_config',
    'The database URL must be postgres://USER:PASSWORD@HOST/NAME, mysql://USER:PASSWORD@HOST/NAME or sqlite:FILE. ' +
      'Percent-encode any @, /, # or ? in a password',
  );
}

/** A server's URL without its password or settings, fit to print. */
export function printableUrl(url: string): string {
  if (url.startsWith('sqlite:')) return url;
  const { protocol, host, pathname, hash, search } = URL.canParse(url) ? new URL(url) : new URL('invalid:');
  // An @ further on means that part of a password was read as the host.
  return `${pathname}${search}${hash}`.includes('@') || !host ? `${protocol}//...` : `${protocol}//${host}${pathname}`;
}
