import type { ClientConfig } from 'pg';
import { CONNECT_WAIT_MS } from '../connection.js';
import { withHost } from '../url.js';
import { badUrl, printableName, TLS_PARAMETERS, tlsOf } from '../url-tls.js';

/** The driver reads these. */
const PASSED_ON = 'host port user password options application_name fallback_application_name sslnegotiation'.split(
  ' ',
);

const READ_HERE = [
  ...TLS_PARAMETERS,
  ...'schema currentSchema search_path channel_binding connect_timeout pgbouncer uselibpqcompat'.split(' '),
];

/** These tune the application's own pool and time limits, or label the host. lastunit has its own pool and limits. */
const FOR_OTHERS = [
  ...'connection_limit pool_timeout socket_timeout statement_cache_size max_idle_connection_lifetime'.split(' '),
  ...'query_timeout statement_timeout lock_timeout idle_in_transaction_session_timeout client_encoding'.split(' '),
  ...'keepalives keepalives_idle keepalives_interval keepalives_count supa'.split(' '),
];

/** To go on without one of these would be less safe than was asked, or would reach another database. */
const NOT_TO_IGNORE = /ssl|tls|gss|krb|auth|requirepeer|schema|search_?path|^(service|passfile|hostaddr|dbname)$/i;
const ASKS_NOTHING = /^(gssencmode=(disable|prefer)|sslsni=1|sslcompression=0|target_session_attrs=any)$/;

const SEARCH_PATH_OPTION = /(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|\S)+)/;

export interface PostgresOptions {
  config: ClientConfig;
  schema: string | undefined;
  /** From `options`, which a pooler would refuse or drop. */
  searchPath: string | undefined;
  needsChannelBinding: boolean;
  saysPooled: boolean;
}

/** Reads a `postgres://` URL as libpq, Prisma and the hosts write it. */
export function postgresOptions(given: string, onWarning: (message: string) => void): PostgresOptions {
  const url = new URL(withHost(given));
  const parameters = new URLSearchParams(url.search);
  for (const [name, value] of parameters) {
    if (PASSED_ON.includes(name)) continue;
    url.searchParams.delete(name);
    if (READ_HERE.includes(name) || FOR_OTHERS.includes(name) || ASKS_NOTHING.test(`${name}=${value}`)) continue;
    if (NOT_TO_IGNORE.test(name)) throw badUrl(`${printableName(name)} is not supported. Take it out`);
    onWarning(`In the database URL, ${printableName(name)} is not known, and has no effect`);
  }
  const options = parameters.get('options') ?? '';
  const searchPath = SEARCH_PATH_OPTION.exec(options)?.[1]?.replace(/\\(.)/g, '$1');
  const otherOptions = options.replace(SEARCH_PATH_OPTION, '').trim();
  if (otherOptions) url.searchParams.set('options', otherOptions);
  else url.searchParams.delete('options');

  const binding = parameters.get('channel_binding') ?? 'disable';
  if (!/^(disable|prefer|require)$/.test(binding)) throw badUrl('channel_binding must be disable, prefer or require');
  const ssl = sslOf(parameters);
  // The driver would turn this into TLS settings of its own, in place of the ones above.
  const sslnegotiation = url.searchParams.get('sslnegotiation') ?? undefined;
  url.searchParams.delete('sslnegotiation');
  const config = {
    connectionString: url.href,
    ssl: ssl ?? (binding === 'require' || sslnegotiation === 'direct' || undefined),
    sslnegotiation,
    enableChannelBinding: binding !== 'disable',
    connectionTimeoutMillis: Math.max(Number(parameters.get('connect_timeout')) * 1000 || 0, 0) || CONNECT_WAIT_MS,
    keepAlive: true,
    fallback_application_name: 'lastunit',
  } as ClientConfig;
  const schemas = parameters.get('schema') || parameters.get('currentSchema') || parameters.get('search_path');
  if (schemas?.includes(',')) throw badUrl('only one schema can be named. For several, use options=-c search_path=a,b');
  return {
    config,
    schema: schemas || undefined,
    searchPath,
    needsChannelBinding: binding === 'require',
    saysPooled: parameters.get('pgbouncer') === 'true',
  };
}

function sslOf(parameters: URLSearchParams): ClientConfig['ssl'] {
  const tls = tlsOf(parameters);
  if (!tls) return undefined;
  let { mode } = tls;
  if (mode === 'disable') return false;
  // This is the driver's switch for libpq's meanings, in which these modes check less.
  if (parameters.get('uselibpqcompat') === 'true') {
    if (parameters.get('sslmode') === 'prefer') mode = 'no-verify';
    if (parameters.get('sslmode') === 'require') mode = tls.files.ca ? 'verify-ca' : 'no-verify';
  }
  const anyName = mode === 'verify-ca' && { checkServerIdentity: (): undefined => undefined };
  return { ...tls.files, rejectUnauthorized: mode !== 'no-verify', ...anyName };
}
