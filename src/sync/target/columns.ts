import { isUtf8 } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { exactInteger } from '../../db/connection.js';
import type { Value } from '../../db/sql.js';
import { looksLikeBase64 } from '../events/connect-types.js';
import { keyText } from '../events/ids.js';
import { parseExact, stringifyExact } from '../events/json.js';
import { shortTime, unsignedOf } from '../events/values.js';
import type { StoreDialect } from '../store/dialect.js';
import { arrayText, comparableArray, listIn } from './arrays.js';

type Kind =
  | 'integer'
  | 'decimal'
  | 'float'
  | 'boolean'
  | 'bit'
  | 'year'
  | 'set'
  | 'json'
  | 'time'
  | 'padded'
  | 'uuid'
  | 'text'
  | 'bytes'
  | 'array'
  | 'other';

export interface Column {
  name: string;
  type: string;
  kind: Kind;
}

const KINDS: [RegExp, Kind][] = [
  // A source gives the elements of this one as base64, which would be stored as they are.
  [/^bytea\[/, 'other'],
  [/]$/, 'array'],
  [/^(tiny|small|medium|big)?int(eger|\d)?\b/i, 'integer'],
  [/^(decimal|numeric)\b/i, 'decimal'],
  [/^(float|double|real)\b/i, 'float'],
  [/^bool/i, 'boolean'],
  [/^bit\b/i, 'bit'],
  [/^year\b/, 'year'],
  [/^set\('/, 'set'],
  // MariaDB's JSON is a LONGTEXT.
  [/^(json|longtext)/i, 'json'],
  [/^(date|time)/i, 'time'],
  [/^char(acter)?\(/i, 'padded'],
  [/^"?uuid"?$/i, 'uuid'],
  [/^(varchar|character varying|(tiny|medium)?text)\b/i, 'text'],
  [/^(varbinary|(tiny|medium|long)?blob|bytea)\b/i, 'bytes'],
];

export function columnOf({ name, type }: { name: string; type: string }): Column {
  return { name, type, kind: KINDS.find(([like]) => like.test(type))?.[1] ?? 'other' };
}

const elementOf = ({ name, type }: Column): Column => columnOf({ name, type: type.replace(/\[]$/, '') });

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NEEDS_SCALE =
  "If the source column is a DECIMAL that arrives as base64 without a schema, supply its scale in its table's config, " +
  "as types: { COLUMN: 'decimal(10,2)' }, and then send the events again or run sync verify --repair";

/** `012.50` and `12.5` give the same text. */
const plainNumber = (text: string): string => shortTime(text).replace(/^(-?)0+(?=\d)/, '$1');

function numeric(column: Column, text: string, { roundsNumbers, holdsNonFinite }: StoreDialect): Value {
  if (holdsNonFinite && /^(NaN|-?Infinity)$/.test(text)) return text;
  if (!NUMBER.test(text)) {
    const advice = looksLikeBase64(text) ? `. ${NEEDS_SCALE}` : '';
    throw new Error(
      `${column.name} is ${column.type}, and ${JSON.stringify(text.slice(0, 40))} is not a number${advice}`,
    );
  }
  const whole = /^-?\d{1,30}$/.test(text) ? BigInt(text) : undefined;
  const fits =
    whole === undefined
      ? Number(text).toString() === plainNumber(text) || text.length < 16
      : BigInt.asIntN(64, whole) === whole;
  if (roundsNumbers && !fits && column.kind !== 'float') {
    throw new Error(`${column.name} is ${column.type}, in which SQLite would round ${text}. Declare it TEXT`);
  }
  // Compared with text, a MySQL integer may be rounded to a double.
  return whole !== undefined && column.kind === 'integer' ? exactInteger(whole) : text;
}

/** What to send for a derived value. Throws where it would not arrive as it is. */
export function valueFor(column: Column, value: unknown, dialect: StoreDialect): Value {
  if (value === undefined || value === null) return null;
  if (value instanceof Uint8Array) return value;
  const list = column.kind === 'array' && listIn(value);
  if (list) return arrayText(list, (element) => valueFor(elementOf(column), element, dialect)?.toString() ?? null);
  if (value instanceof Date) return value.toISOString().slice(0, -1).replace('T', ' ') + dialect.utcSuffix;
  if (typeof value === 'boolean') return value;
  if (typeof value === 'number' && !Number.isFinite(value))
    throw new Error(`${column.name} is ${value}. ${NEEDS_SCALE}`);
  if (typeof value === 'function' || typeof value === 'symbol') throw new Error(`${column.name} is a ${typeof value}`);
  const text = typeof value === 'object' ? stringifyExact(value) : String(value);
  if (!text.isWellFormed()) throw new Error(`${column.name} holds a lone surrogate, which is not text`);
  if (column.kind === 'integer' || column.kind === 'decimal' || column.kind === 'float') {
    return numeric(column, text, dialect);
  }
  if (typeof value !== 'number' && typeof value !== 'bigint') return text;
  if (column.kind === 'bit' && dialect.spellsBits) return bitDigits(column, text);
  // As text, the year 0 would be 2000.
  return column.kind === 'bit' || column.kind === 'year' ? value : text;
}

/** A number that already reads as all the column's digits, such as 101 for a BIT(3), is too large to mean anything else. */
function bitDigits({ type }: Column, number: string): string {
  const length = Number(/^bit\((\d+)\)$/.exec(type)?.[1] ?? 0);
  const isDigits = number.length === length && /^[01]+$/.test(number);
  return length === 0 || isDigits || !/^\d+$/.test(number) ? number : BigInt(number).toString(2).padStart(length, '0');
}

/** One text for a value that is sent to a column, and for the same value as it is read back. */
export function comparable(column: Column, value: unknown): string | null {
  const { kind } = column;
  if (value === null) return null;
  if (kind === 'bit' && Buffer.isBuffer(value)) return String(unsignedOf(value));
  if (value instanceof Uint8Array) {
    if (kind !== 'text') return Buffer.from(value).toString('latin1');
    return Buffer.from(value).toString(isUtf8(value) ? 'utf8' : 'hex');
  }
  const text = keyText(typeof value === 'boolean' ? Number(value) : value);
  if (kind === 'decimal' || kind === 'float') return plainNumber(text);
  if (kind === 'array') return comparableArray(text, (element) => comparableKey(elementOf(column), element));
  if (kind === 'boolean') return text.replace(/^t(rue)?$/, '1').replace(/^f(alse)?$/, '0');
  if (kind === 'bytes') return Buffer.from(text).toString('latin1');
  if (kind === 'time') return shortTime(text);
  if (kind === 'uuid') return text.toLowerCase().replace(/[{}-]/g, '');
  return kind === 'padded' ? text.replace(/ +$/, '') : text;
}

const ZONE = /(?<=:\d\d(\.\d+)?)(Z|[+-]\d\d(:\d\d){0,2})$/;

/** The same for a key. A time is given without a zone, and is read back in the session's, where it was taken to be. */
export function comparableKey(column: Column, key: unknown): string | null {
  const text = comparable(column, key);
  return column.kind === 'time' && text ? shortTime(text.replace(ZONE, '')).replace(/ 00:00:00$/, '') : text;
}

/** Whether writing `sent` would change what is stored. */
export function changes(column: Column, sent: Value, stored: unknown): boolean {
  const spell =
    typeof sent === 'string' && !ZONE.test(sent) && /with time zone$/.test(column.type) ? comparableKey : comparable;
  return spell(column, sent) !== spell(column, stored);
}

/** Whether any key that the column takes is known again when it is read back. Others may be rounded or respelled. */
export const keepsKeys = ({ kind }: Column): boolean => ['integer', 'uuid', 'text', 'bytes', 'padded'].includes(kind);

/** Whether the column may keep a value in words that only its database can foresee. */
export const mayRespell = ({ kind }: Column): boolean => ['float', 'boolean', 'time', 'array', 'other'].includes(kind);

/** Milliseconds, reading a time without a zone as UTC. */
function instant(text: string): number {
  const full = /^\d\d:/.test(text) ? `1970-01-01 ${text}` : text;
  return Date.parse(/:\d\d(\.\d+)?$/.test(full) && !/[+-]\d\d:\d\d$/.test(full) ? `${full}Z` : full);
}

/** Whether the column could have turned `sent` into `stored`, by its own rounding or spelling. */
export function storesAs(column: Column, sent: string, stored: string): boolean {
  const gap = Math.abs(Number(sent) - Number(stored));
  const stated = /(\d+)\)/.exec(column.type)?.[1];
  switch (column.kind) {
    case 'float':
      // MySQL prints six digits of a FLOAT.
      return gap <= Math.abs(Number(sent)) * (/^double/i.test(column.type) ? 0 : 5e-6);
    case 'decimal': {
      const scale = column.type.includes(',') ? Number(stated) : 0;
      const rounded = /e/i.test(sent) || (sent.split('.')[1] ?? '').length > scale;
      return stated !== undefined && rounded && gap <= 0.5000001 * 10 ** -scale;
    }
    case 'time': {
      const gapMs = Math.abs(instant(sent) - instant(ZONE.test(sent) ? stored : stored.replace(ZONE, '')));
      return gapMs < (stored.includes('.') ? 10 ** (3 - Number(stated ?? 3)) : 1000);
    }
    case 'set':
      return isDeepStrictEqual(new Set(sent.split(',')), new Set(stored.split(',')));
    case 'json':
      try {
        return isDeepStrictEqual(parseExact(sent), parseExact(stored));
      } catch {
        return false;
      }
    default:
      return false;
  }
}
