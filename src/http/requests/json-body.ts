import { isUtf8 } from 'node:buffer';
import { LastunitError } from '../../rules/errors.js';
import { BODY_BYTES_MAX } from '../../rules/limits.js';
import { invalid } from '../../rules/validate.js';

const DEPTH_MAX = 32;
// No valid body packs objects more tightly than `{"sku":"a","delta":1}`, and millions of `{}` would fill the heap.
const CONTAINERS_MAX = BODY_BYTES_MAX / 20;

const [QUOTE, BACKSLASH, COLON, ZERO, NINE] = [0x22, 0x5c, 0x3a, 0x30, 0x39];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const NUMBER = /(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/y;

/**
 * `JSON.parse`, less what it would change in silence: bytes that are not UTF-8, a field given twice,
 * and a fraction that rounds to a whole number. An empty body is `undefined`.
 */
export function parseBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  if (!isUtf8(bytes)) throw invalid('', 'body is not valid UTF-8');
  const { text, fields } = survey(bytes.toString('utf8', bytes[0] === 0xef && bytes[1] === 0xbb ? 3 : 0));
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid('', `body is not valid JSON: ${(error as Error).message.toWellFormed()}`);
  }
  if (countFields(value) !== fields) throw invalid('', 'body gives a field twice in one object');
  return value;
}

/** Counts the fields, and turns each fraction that would round to a whole number into one that no field accepts. */
function survey(text: string): { text: string; fields: number } {
  let [fields, containers, depth, copied] = [0, 0, 0, 0];
  let rewritten = '';
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (code === COLON) fields++;
    else if (code === OPEN_OBJECT || code === OPEN_LIST) {
      if (++depth > DEPTH_MAX) throw invalid('', `body is nested more than ${DEPTH_MAX} deep`);
      if (++containers > CONTAINERS_MAX) throw new LastunitError('too_large', 'The body has too many objects');
    } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) depth--;
    else if (isDigit(code)) {
      const start = at;
      while (isDigit(text.charCodeAt(at + 1))) at++;
      const next = text[at + 1];
      if (next !== '.' && next !== 'e' && next !== 'E') continue;
      NUMBER.lastIndex = start;
      const parts = NUMBER.exec(text) as RegExpExecArray;
      at = NUMBER.lastIndex - 1;
      if (!roundsToWhole(parts)) continue;
      // Infinity, so that validation names the field, and in a batch fails that command alone.
      rewritten += `${text.slice(copied, start)}1e999`;
      copied = at + 1;
    }
  }
  return { text: copied === 0 ? text : rewritten + text.slice(copied), fields };
}

const isDigit = (code: number): boolean => code >= ZERO && code <= NINE;

function roundsToWhole([literal, whole = '', fraction = '', exponent = '0']: RegExpExecArray): boolean {
  const pastThePoint = (whole + fraction).slice(Math.max(0, whole.length + Number(exponent)));
  return /[1-9]/.test(pastThePoint) && Number.isInteger(Number(literal));
}

function countFields(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let fields = 0;
  if (Array.isArray(value)) for (const entry of value) fields += countFields(entry);
  else for (const key in value) fields += 1 + countFields((value as Record<string, unknown>)[key]);
  return fields;
}
