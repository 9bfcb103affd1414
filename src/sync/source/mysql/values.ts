import { exactInteger, type Row } from '../../../db/connection.js';
import { type Sql, sql } from '../../../db/sql.js';
import type { SourceRow, SourceValue } from '../../config.js';
import { sourceValue } from '../../events/json.js';
import { compactJson, shortFloat, shortTime, unsignedOf } from '../../events/values.js';
import { binaryJsonText } from './binary-json.js';
import type { SourceColumn } from './server.js';

// The snapshot's driver and the binlog's spell some values differently. These bring both to one spelling.

type Normalizer = (value: never) => SourceValue;

const pair = (value: number): string => String(value).padStart(2, '0');

/** The binlog client gives -00:01:00 as -00:00:64, leaving a carry of its six-bit fields undone. */
function time(text: string): string {
  const [, hours, minutes] = /^-(\d+):(\d\d):64/.exec(text)?.map(Number) ?? [];
  if (hours === undefined || minutes === undefined) return shortTime(text);
  return minutes === 63 ? `-${pair(hours + 1)}:00:00` : `-${pair(hours)}:${pair(minutes + 1)}:00`;
}

const uuid = (value: string | Buffer): string =>
  typeof value === 'string' ? value : value.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

const NORMALIZERS: [RegExp, Normalizer][] = [
  [/^bigint/, (value: string | number | bigint) => (typeof value === 'string' ? exactInteger(value) : value)],
  [/^decimal/, (value: string) => value.replace(/^0+(?=\d)/, '')],
  [/^float/, shortFloat],
  [/^(datetime|timestamp)/, shortTime],
  [/^time/, time],
  // The binlog holds a year as its distance from 1900, and the year 0000 as 0.
  [/^year/, (value: number) => (value === 1900 ? 0 : value)],
  [/^bit/, (value: Buffer) => exactInteger(unsignedOf(value))],
  [/^json/, (value: string | Buffer) => compactJson(typeof value === 'string' ? value : binaryJsonText(value))],
  [/^enum/, (value: string | undefined) => value ?? ''],
  [/^uuid/, uuid],
];

const plain = (value: unknown): SourceValue => (Buffer.isBuffer(value) ? value : sourceValue(value));

export function rowNormalizer(columns: readonly Pick<SourceColumn, 'name' | 'type'>[]): (row: Row) => SourceRow {
  const steps = columns.map(({ name, type }) => ({
    name,
    normalize: NORMALIZERS.find(([like]) => like.test(type))?.[1] ?? plain,
  }));
  return (raw) => {
    const row: Record<string, SourceValue> = {};
    for (const { name, normalize } of steps) row[name] = raw[name] === null ? null : normalize(raw[name] as never);
    return row;
  };
}

/** Selects a column without the rounding or parsing that it would get on its way. */
export function selecting({ name, type }: SourceColumn): Sql {
  const column = sql.id(name);
  if (/^(float|double)/.test(type)) return sql`${column} + 0e0 AS ${column}`;
  if (/^(json|(tiny|medium|long)?text)/.test(type)) return sql`CAST(${column} AS CHAR) AS ${column}`;
  if (type.startsWith('vector')) return sql`CAST(${column} AS BINARY) AS ${column}`;
  return type.startsWith('inet') ? sql`CAST(${column} AS BINARY(${type === 'inet4' ? 4 : 16})) AS ${column}` : column;
}
