import { readFileSync } from 'node:fs';
import { LastunitError } from '../rules/errors.js';

/** `verify-ca` checks who signed the server's certificate, and `verify-full` also checks its name. */
type Mode = 'disable' | 'no-verify' | 'verify-ca' | 'verify-full';

export interface Tls {
  mode: Mode;
  files: { ca?: Buffer; cert?: Buffer; key?: Buffer; passphrase?: string };
}

const SSL_MODES: Record<string, Mode> = {
  disable: 'disable',
  'no-verify': 'no-verify',
  allow: 'verify-full',
  prefer: 'verify-full',
  require: 'verify-full',
  'verify-ca': 'verify-ca',
  'verify-full': 'verify-full',
  // MySQL's own clients spell them so.
  disabled: 'disable',
  preferred: 'verify-full',
  required: 'verify-full',
  verify_ca: 'verify-ca',
  verify_identity: 'verify-full',
};

const SWITCH: Record<string, Mode> = {
  true: 'verify-full',
  1: 'verify-full',
  false: 'disable',
  0: 'disable',
  'no-verify': 'no-verify',
  '{"rejectunauthorized":true}': 'verify-full',
  '{"rejectunauthorized":false}': 'no-verify',
};

const ACCEPT: Record<string, Mode> = { strict: 'verify-full', accept_invalid_certs: 'no-verify' };

const MODE_NAMES = ['sslmode', 'ssl-mode', 'ssl_mode', 'sslMode'];
const CA_NAMES = ['sslrootcert', 'ssl-ca', 'ssl_ca', 'sslca'];
const CERT_NAMES = ['sslcert', 'ssl-cert', 'ssl_cert'];
const KEY_NAMES = ['sslkey', 'ssl-key', 'ssl_key'];

export const TLS_PARAMETERS = [
  ...[...MODE_NAMES, ...CA_NAMES, ...CERT_NAMES, ...KEY_NAMES],
  ...['ssl', 'sslaccept', 'sslpassword'],
];

export const badUrl = (problem: string): LastunitError =>
  new LastunitError('invalid_config', `In the database URL, ${problem}`);

/** A parameter's name, unless it could be a piece of a password that was not percent-encoded. */
export const printableName = (name: string): string => (/^[\w.-]{1,40}$/.test(name) ? name : 'a parameter');

/** What a URL asks of TLS, in the spellings of libpq, MySQL, Prisma and the drivers. Undefined if it asks nothing. */
export function tlsOf(parameters: URLSearchParams): Tls | undefined {
  const last = (name: string): string | undefined => parameters.getAll(name).at(-1) || undefined;
  const choice = (names: string[], modes: Record<string, Mode>): Mode | undefined => {
    const chosen = names.filter(last).map((name) => {
      const value = String(last(name)).toLowerCase().replaceAll(' ', '');
      if (Object.hasOwn(modes, value)) return modes[value];
      throw badUrl(`${name} must be one of ${Object.keys(modes).join(', ')}`);
    });
    if (new Set(chosen).size > 1) throw badUrl(`${names.filter(last).join(' and ')} disagree. Keep one`);
    return chosen[0];
  };
  const file = (names: string[]): Buffer | undefined => {
    const name = names.find(last);
    if (!name) return undefined;
    try {
      return readFileSync(String(last(name)));
    } catch (error) {
      throw badUrl(`${name} names a file that cannot be read: ${(error as Error).message}`);
    }
  };
  const trustsSystem = last('sslrootcert') === 'system';
  const [root, cert, key] = [trustsSystem ? undefined : file(CA_NAMES), file(CERT_NAMES), file(KEY_NAMES)];
  // A client's certificate is of no use without its key, and in Prisma's URLs `sslcert` is the authority's.
  const files = key ? { ca: root, cert, key, passphrase: last('sslpassword') } : { ca: root ?? cert };
  const [named, accepted] = [choice(MODE_NAMES, SSL_MODES) ?? choice(['ssl'], SWITCH), choice(['sslaccept'], ACCEPT)];
  let mode = named === 'disable' ? named : (accepted ?? named);
  if (trustsSystem || files.ca || key) mode ??= 'verify-full';
  // Anybody can have a certificate from a public authority, so there only the name proves anything.
  if (mode === 'verify-ca' && !files.ca) mode = 'verify-full';
  return mode && { mode, files };
}
