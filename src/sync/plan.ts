import type { TObject, TProperties } from 'typebox';
import { dialectNameOf } from '../db/url.js';
import { LastunitError } from '../rules/errors.js';
import { Errors, Type } from '../rules/typebox.js';
import type { SourceTable, SyncConfig } from './config.js';
import { readerOfType } from './events/connect-types.js';
import { idPart } from './events/ids.js';
import type { Reader } from './events/json.js';
import { shortTime } from './events/values.js';
import { utcFrom } from './events/zone.js';

export interface TablePlan {
  name: string;
  /** Starts the ids of the table's rows. */
  idPrefix: string;
  key: readonly string[];
  groupBy: string;
  columns: readonly string[] | undefined;
  types: ReadonlyMap<string, string>;
  readers: ReadonlyMap<string, Reader>;
}

/** A config that has been checked. */
export interface Plan {
  config: SyncConfig;
  /** Starts every stored id, so that several derived tables can share a database. */
  scope: string;
  /** The source's database, where the config names one. */
  database: string | undefined;
  /** The schema that Debezium's events must be about, where the source is PostgreSQL. */
  schema: string | undefined;
  /** Brings a TIMESTAMP that Canal sent to UTC. */
  canalTime(text: string): string;
  tables: ReadonlyMap<string, TablePlan>;
  /** The settings that the stored images depend on. */
  shape: string;
}

const closed = (properties: TProperties): TObject => Type.Object(properties, { additionalProperties: false });
const name = Type.String({ minLength: 1 });
const names = Type.Array(name, { minItems: 1 });
const positive = Type.Optional(Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1 }));
const slotName = Type.Optional(Type.String({ pattern: '^[a-z0-9_]{1,63}$' }));
const passedOn = Type.Optional(Type.Unknown());

const schema = closed({
  source: Type.Optional(closed({ url: name, serverId: positive, slot: slotName, publication: slotName })),
  kafka: Type.Optional(
    closed({
      brokers: names,
      topic: Type.Union([name, names]),
      group: name,
      partitions: positive,
      sessionTimeoutMs: positive,
      clientId: Type.Optional(name),
      ssl: passedOn,
      sasl: passedOn,
    }),
  ),
  canal: Type.Optional(closed({ timeZone: name })),
  target: closed({
    url: name,
    table: name,
    key: name,
    version: Type.Optional(name),
    updatedAt: Type.Optional(name),
    utc: Type.Optional(Type.Boolean()),
  }),
  tables: Type.Record(
    Type.String(),
    closed({
      key: Type.Union([name, names]),
      groupBy: name,
      columns: Type.Optional(names),
      types: Type.Optional(Type.Record(Type.String(), name)),
    }),
    { minProperties: 1 },
  ),
  derive: Type.Unknown(),
});

export function invalidConfig(field: string, problem: string): LastunitError {
  return new LastunitError('invalid_config', `${field} ${problem}`, { field });
}

function check(config: SyncConfig): void {
  for (const { instancePath, keyword, message } of Errors(schema, config)) {
    const field = instancePath.slice(1).replaceAll('/', '.') || 'The config';
    throw invalidConfig(field, keyword === 'boolean' ? 'is not a setting' : message);
  }
  if (typeof config.derive !== 'function') throw invalidConfig('derive', 'must be a function');
  if (config.source && (dialectNameOf(config.source.url) === 'sqlite' || !databaseOf(config.source.url))) {
    throw invalidConfig(
      'source.url',
      'must name a database: mysql://USER:PASSWORD@HOST/NAME or postgres://USER:PASSWORD@HOST/NAME',
    );
  }
}

const databaseOf = (url: string): string => decodeURIComponent(new URL(url).pathname.slice(1));

const schemaOf = (url: string): string | undefined =>
  dialectNameOf(url) === 'postgres' ? (new URL(url).searchParams.get('schema') ?? 'public') : undefined;

function planTable(scope: string, name: string, table: SourceTable): TablePlan {
  const key = [table.key].flat();
  const readers = Object.entries(table.types ?? {}).map(([column, type]): [string, Reader] => {
    const reader = readerOfType(type);
    if (reader) return [column, reader];
    throw invalidConfig(
      `tables.${name}.types.${column}`,
      'must be decimal(PRECISION,SCALE), bigint unsigned, float, date, time, datetime(DIGITS), timestamp, json, bit, binary, binary(LENGTH), enum or set',
    );
  });
  return {
    name,
    idPrefix: `${scope}${idPart(name, 48)}/`,
    key,
    groupBy: table.groupBy,
    columns: table.columns && [...new Set([...key, table.groupBy, ...table.columns])].sort(),
    types: new Map(Object.entries(table.types ?? {})),
    readers: new Map(readers),
  };
}

function canalTimeOf({ canal }: SyncConfig): Plan['canalTime'] {
  try {
    return canal ? utcFrom(canal.timeZone) : shortTime;
  } catch {
    throw invalidConfig('canal.timeZone', 'must be a zone such as Asia/Shanghai, or an offset such as +08:00');
  }
}

export function planOf(config: SyncConfig): Plan {
  check(config);
  const scope = `${idPart(config.target.table, 48)}/`;
  const tables = Object.entries(config.tables)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, table]) => planTable(scope, name, table));
  return {
    config,
    scope,
    database: config.source && databaseOf(config.source.url),
    schema: config.source && schemaOf(config.source.url),
    canalTime: canalTimeOf(config),
    tables: new Map(tables.map((table) => [table.name, table])),
    shape: JSON.stringify(tables.map(({ name, key, groupBy, columns }) => ({ name, key, groupBy, columns }))),
  };
}
