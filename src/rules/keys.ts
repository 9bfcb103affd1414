import { hash } from 'node:crypto';
import type { ItemRef, QuantityLine } from './requests.js';

/** An item, with the one string that stands for it in maps. */
export interface ItemKey {
  key: string;
  sku: string;
  location: string;
}

export interface Amount extends ItemKey {
  quantity: number;
}

/** Names hold no control characters, so no two pairs give one key. */
export const pairKey = (first: string, second: string): string => (second ? `${first}\0${second}` : first);

export function itemKeyOf({ sku, location = '' }: ItemRef): ItemKey {
  return { key: pairKey(sku, location), sku, location };
}

/** One line for each key, in order of first appearance. */
export function merged<Line extends { key: string }>(
  lines: Line[],
  add: (sum: Line, line: Line, index: number) => void,
): Line[] {
  if (lines.length <= 1) return lines;
  const sums = new Map<string, Line>();
  lines.forEach((line, index) => {
    const sum = sums.get(line.key);
    if (sum) add(sum, line, index);
    else sums.set(line.key, line);
  });
  return [...sums.values()];
}

export function addQuantity(sum: { quantity: number }, line: { quantity: number }): void {
  sum.quantity += line.quantity;
}

export function amountsOf(lines: readonly QuantityLine[]): Amount[] {
  return merged(
    lines.map((line) => ({ ...itemKeyOf(line), quantity: line.quantity })),
    addQuantity,
  );
}

/** A hash of a request's content, which tells a repeat from a reuse of its id. The order of the parts is ignored. */
export function digestOf(parts: unknown[][]): string {
  const texts = parts.map((part) => JSON.stringify(part));
  return hash('sha256', texts.sort().join(''), 'base64url');
}
