import pg from 'pg';
import { type Connection, exactInteger, query } from '../../../db/connection.js';
import { type Sql, sql } from '../../../db/sql.js';
import type { SourceRow, SourceValue } from '../../config.js';
import { double, float } from '../../events/connect-types.js';
import { stringifyExact } from '../../events/json.js';
import { compactJson, shortTime } from '../../events/values.js';

// The snapshot and the stream both give each value as its type's text, under the same settings.

export const SPELLING = Object.entries({
  TimeZone: 'UTC',
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  extra_float_digits: '3',
  bytea_output: 'hex',
  lc_monetary: 'C',
}).map(([name, value]) => `${name} = '${value}'`);

export type TextRow = Record<string, string | null | undefined>;
type Parser = (text: string) => SourceValue;

/** A `json` column keeps text that has no one meaning, such as a repeated key. That stays as it was written. */
function json(text: string): string {
  try {
    return compactJson(text);
  } catch {
    return text;
  }
}

const bits: Parser = (text) => exactInteger(BigInt(`0b0${text}`));

/** A NUMERIC without a scale. Debezium drops its trailing zeros, so they are dropped here too. */
const ANY_SCALE = 'numeric without a scale';

const PARSERS = new Map<string, Parser>([
  ['bool', (text) => Number(text === 't')],
  ['int2', Number],
  ['int4', Number],
  ['oid', Number],
  ['int8', exactInteger],
  ['float4', float],
  ['float8', double],
  [ANY_SCALE, shortTime],
  ['bit', bits],
  ['time', shortTime],
  ['timestamp', shortTime],
  ['timestamptz', (text) => shortTime(text.replace('+00', ''))],
  ['json', json],
  ['jsonb', json],
  ['bytea', (text) => Buffer.from(text.slice(2), 'hex')],
]);

const TEXT_ARRAY: number = 1009;
const splitArray: (text: string) => unknown[] = pg.types.getTypeParser(TEXT_ARRAY);

/** A few types have commas of their own, such as `box`, and their elements are parted by another sign. */
function withCommas(text: string, delimiter: string): string {
  const sign = `\\x${Buffer.from(delimiter).toString('hex')}`;
  const token = new RegExp(`"(?:[^"\\\\]|\\\\.)*"|[^{}"${sign}]+|${sign}`, 'gs');
  const start = text.indexOf('{');
  return text
    .slice(start)
    .replace(token, (part) => (part === delimiter ? ',' : /^"|^NULL$/.test(part) ? part : `"${part}"`));
}

function arrayOf(element: string, delimiter: string): Parser {
  const parse = PARSERS.get(element) ?? String;
  const item = (value: unknown): unknown => {
    if (typeof value !== 'string') return Array.isArray(value) ? value.map(item) : null;
    const parsed = element === 'bool' ? value === 't' : parse(value);
    return Buffer.isBuffer(parsed) ? parsed.toString('base64') : parsed;
  };
  return (text) => stringifyExact(item(splitArray(delimiter === ',' ? text : withCommas(text, delimiter))));
}

/** Gives a reader of rows with these columns. A column that is `undefined` in a row is left out. */
export async function rowReader(
  connection: Connection,
  columns: readonly { name: string; typeId: number; typeMod: number }[],
): Promise<(row: TextRow) => SourceRow> {
  // A domain is read as its base type, and an array by its elements' type.
  const { rows } = await query<{ id: number; name: string; delimiter: string; listed: boolean; sized: boolean }>(
    connection,
    sql`WITH RECURSIVE chain (id, base, listed, sized, depth) AS (
        SELECT id, id, false, false, 0 FROM unnest(${columns.map(({ typeId }) => typeId)}::oid[]) AS id
        UNION ALL
        SELECT id, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, listed OR typtype <> 'd',
            sized OR typtypmod >= 0, depth + 1
          FROM chain JOIN pg_type ON oid = base WHERE typtype = 'd' OR typoutput = 'array_out'::regproc
      ) SELECT id::int8, typname::text AS name, typdelim::text AS delimiter, listed, sized
        FROM chain JOIN pg_type ON oid = base ORDER BY depth`,
  );
  const bases = new Map(rows.map((row) => [row.id, row]));
  const steps = columns.map(({ name, typeId, typeMod }) => {
    const base = bases.get(typeId);
    const type = base?.name === 'numeric' && !base.sized && typeMod < 0 ? ANY_SCALE : (base?.name ?? 'text');
    return { name, parse: base?.listed ? arrayOf(type, base.delimiter) : (PARSERS.get(type) ?? String) };
  });
  return (texts) => {
    const row: Record<string, SourceValue> = {};
    for (const { name, parse } of steps) {
      const text = texts[name];
      if (text !== undefined) row[name] = text === null ? null : parse(text);
    }
    return row;
  };
}

/** Selects columns as the stream spells them. A cast to text would spell some types otherwise. */
export const asTexts = (table: string, columns: readonly { name: string }[]): Sql =>
  sql.join(
    columns.map(({ name }) => {
      const column = sql.id(table, name);
      return sql`CASE WHEN num_nulls(${column}) = 0 THEN format('%s', ${column}) END AS ${sql.id(name)}`;
    }),
  );

/** Follows a BEGIN. Where a policy would hide rows, reading fails instead. */
export const READING: readonly Sql[] = [...SPELLING, 'row_security = off'].map((each) => sql.raw(`SET LOCAL ${each}`));
