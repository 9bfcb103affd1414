import { parse } from 'lossless-json';
import type { SourceRow, SourceValue } from '../config.js';

/** An event that cannot be applied as it stands. Its message is the reason that it is parked with. */
export class Unreadable extends Error {}

/** A JSON number with more digits than a double keeps. */
class LongNumber {
  constructor(readonly text: string) {}
}

/** Turns a column's JSON value, never null, into the value that the source holds. */
export type Reader = (value: unknown) => SourceValue;

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof LongNumber);

/** A double keeps any 15 digits. */
const LONG_DIGITS = /[\d.]{16}/;

const significant = (text: string): string => text.replace(/e.*|[-.]/gi, '').replace(/^0+|0+$/g, '');

function exactNumber(text: string): number | bigint | LongNumber {
  const rounded = Number(text);
  if (/^-?\d{1,100}$/.test(text)) return Number.isSafeInteger(rounded) ? rounded : BigInt(text);
  const same = /e/i.test(text) ? significant(String(rounded)) === significant(text) : String(rounded) === text;
  return same || !LONG_DIGITS.test(text) ? rounded : new LongNumber(text);
}

/** Parses JSON without rounding a 64-bit integer or a long decimal. */
export function parseExact(text: string): unknown {
  return LONG_DIGITS.test(text) ? parse(text, null, exactNumber) : JSON.parse(text);
}

/** The inverse of `parseExact`. */
export function stringifyExact(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  // Written out in full, a large double would come back as a bigint.
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  if (value instanceof LongNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(stringifyExact).join(',')}]`;
  if (!isFields(value) || Object.values(value).every(isPlain)) return JSON.stringify(value);
  const present = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${present.map(([name, field]) => `${JSON.stringify(name)}:${stringifyExact(field)}`).join(',')}}`;
}

function isPlain(value: unknown): boolean {
  return typeof value === 'number' ? Math.abs(value) < 2 ** 53 : typeof value === 'string' || value === null;
}

/** A parsed JSON value, as MySQL would hold it. */
export function sourceValue(value: unknown): SourceValue {
  if (typeof value === 'string' || typeof value === 'bigint' || value === null) return value;
  if (typeof value === 'boolean') return Number(value);
  if (typeof value !== 'number') return value instanceof LongNumber ? value.text : stringifyExact(value);
  if (!Number.isFinite(value)) throw new Unreadable('the number is out of range');
  // JSON.stringify drops the sign of zero, and a row must read the same before and after it is stored.
  return value + 0;
}

export function mapRow<Value>(row: SourceRow, bytes: (base64: string, column: string) => Value): Fields {
  if (!Object.values(row).some(Buffer.isBuffer)) return row;
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [
      name,
      Buffer.isBuffer(value) ? bytes(value.toString('base64'), name) : value,
    ]),
  );
}

/** A row's stored form: JSON, with binary strings as `{"base64": ...}`. */
export const rowToText = (row: SourceRow): string => stringifyExact(mapRow(row, (base64) => ({ base64 })));

export function rowFromText(text: string): SourceRow {
  const row = parseExact(text) as Fields;
  for (const name in row) {
    const value = row[name];
    if (isFields(value)) row[name] = Buffer.from(value.base64 as string, 'base64');
  }
  return Object.freeze(row) as SourceRow;
}
