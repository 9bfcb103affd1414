import { createHash } from 'node:crypto';
import type { SourceValue } from '../config.js';
import { Unreadable } from './json.js';

export const digest = (bytes: string | Buffer): string => createHash('sha256').update(bytes).digest('hex').slice(0, 32);

export const bounded = (text: string, lengthMax: number): string =>
  text.length <= lengthMax ? text : `${text.slice(0, lengthMax - 33)}#${digest(text)}`;

export const keyText = (value: unknown): string => (Buffer.isBuffer(value) ? value.toString('hex') : String(value));

/** Ids are ASCII without spaces, so that no collation folds or pads them. `7` and `"7"` are one key. */
export function idPart(value: SourceValue, lengthMax: number): string {
  const text = keyText(value);
  if (!text.isWellFormed()) throw new Unreadable('a key holds a lone surrogate');
  return bounded(encodeURIComponent(text), lengthMax);
}
