import { createHash } from 'node:crypto';
import type { AdjustRequest, CommandType, CountLine, DeductRequest, ItemRef, QuantityLine } from './requests.js';
import { invalid, isObject, validate } from './validate.js';

/** An item, with the one string that stands for it in maps. */
export interface ItemKey {
  key: string;
  sku: string;
  location: string;
}

export interface Amount extends ItemKey {
  quantity: number;
}

export interface Wanted extends Amount {
  ownerLimit: number | null;
}

interface Change {
  id: string;
  reason: string | null;
  /** A hash of the content, which tells a repeat from a reuse of the id. */
  digest: string;
}

export interface Adjust extends Change {
  type: 'adjust';
  lines: (ItemKey & { delta: number })[];
}

export interface Count extends Change {
  type: 'count';
  lines: (ItemKey & Omit<CountLine, keyof ItemRef>)[];
}

export interface Deduct {
  type: 'deduct';
  deductionId: string;
  lines: Wanted[];
  owner: string | null;
  holdSeconds: number | null;
}

export interface GiveBack {
  type: 'giveBack';
  deductionId: string;
  id: string;
  lines: Amount[];
  restock: boolean;
}

export interface Cancel {
  type: 'cancel';
  deductionId: string;
  ifHeld: boolean;
}

/** The engine's own commands are `expire`, which releases a hold if it is overdue, and `fold`, which only locks. */
export type Command =
  | Adjust
  | Count
  | Deduct
  | GiveBack
  | Cancel
  | { type: 'confirm' | 'expire'; deductionId: string }
  | { type: 'fold'; lines: ItemKey[] };

/** Names hold no control characters, so no two pairs give one key. */
export const pairKey = (first: string, second: string): string => (second ? `${first}\0${second}` : first);

export function itemKeyOf({ sku, location = '' }: ItemRef): ItemKey {
  return { key: pairKey(sku, location), sku, location };
}

/** One line for each item, in order of first appearance. */
function merged<Line extends ItemKey>(lines: Line[], add: (sum: Line, line: Line, index: number) => void): Line[] {
  if (lines.length === 1) return lines;
  const sums = new Map<string, Line>();
  lines.forEach((line, index) => {
    const sum = sums.get(line.key);
    if (sum) add(sum, line, index);
    else sums.set(line.key, line);
  });
  return [...sums.values()];
}

function addQuantity(sum: Amount, line: Amount): void {
  sum.quantity += line.quantity;
}

export function amountsOf(lines: readonly QuantityLine[]): Amount[] {
  return merged(
    lines.map((line) => ({ ...itemKeyOf(line), quantity: line.quantity })),
    addQuantity,
  );
}

function digestOf<Line extends ItemKey>(lines: Line[], content: (line: Line) => unknown[]): string {
  const texts = lines.map((line) => JSON.stringify([line.sku, line.location, ...content(line)]));
  return createHash('sha256').update(texts.sort().join('')).digest('base64url');
}

function toAdjust({ id, lines, reason }: AdjustRequest): Adjust {
  // Deltas of both signs can pass 2^53 on the way to a small sum.
  const sums = merged(
    lines.map((line) => ({ ...itemKeyOf(line), delta: BigInt(line.delta) })),
    (sum, line) => {
      sum.delta += line.delta;
    },
  ).map((line) => ({ ...line, delta: Number(line.delta) }));
  return { type: 'adjust', id, lines: sums, reason: reason ?? null, digest: digestOf(sums, (line) => [line.delta]) };
}

function toDeduct({ id, lines, owner, holdSeconds }: DeductRequest): Deduct {
  let limits: Map<string, number> | undefined;
  for (let index = 0; index < lines.length; index++) {
    const { sku, ownerLimit } = lines[index] as DeductRequest['lines'][number];
    if (ownerLimit === undefined) continue;
    if (owner === undefined) throw invalid('owner', 'is required where a line has an ownerLimit');
    limits ??= new Map();
    if ((limits.get(sku) ?? ownerLimit) !== ownerLimit) {
      throw invalid(`lines[${index}].ownerLimit`, 'differs from the limit on an earlier line of the same SKU');
    }
    limits.set(sku, ownerLimit);
  }
  const wanted = lines.map(({ sku, location = '', quantity }) => ({
    key: pairKey(sku, location),
    sku,
    location,
    quantity,
    ownerLimit: limits?.get(sku) ?? null,
  }));
  return {
    type: 'deduct',
    deductionId: id,
    lines: merged(wanted, addQuantity),
    owner: owner ?? null,
    holdSeconds: holdSeconds ?? null,
  };
}

const parsers: Record<CommandType, (input: unknown) => Command> = {
  adjust: (input) => toAdjust(validate('adjust', input)),
  count(input) {
    const request = validate('count', input);
    const lines = merged(
      request.lines.map((line) => ({ ...line, ...itemKeyOf(line) })),
      (_sum, _line, index) => {
        throw invalid(`lines[${index}].sku`, 'names an item that an earlier line counts. A count names each item once');
      },
    );
    const digest = digestOf(lines, (line) => [line.onHand, line.ifVersion, line.asOfVersion]);
    return { type: 'count', id: request.id, lines, reason: request.reason ?? null, digest };
  },
  deduct: (input) => toDeduct(validate('deduct', input)),
  confirm: (input) => ({ type: 'confirm', deductionId: validate('confirm', input).id }),
  cancel(input) {
    const { id, ifHeld = false } = validate('cancel', input);
    return { type: 'cancel', deductionId: id, ifHeld };
  },
  giveBack(input) {
    const { id, deductionId, lines, restock = true } = validate('giveBack', input);
    return { type: 'giveBack', deductionId, id, lines: amountsOf(lines), restock };
  },
};

/** Validates a request, and copies it into its one canonical form. */
export function parseCommand(type: CommandType, input: unknown): Command {
  return parsers[type](input);
}

export function parseBatchCommand(input: unknown): Command {
  if (!isObject(input)) throw invalid('', 'must be an object');
  const { type, ...request } = input;
  if (typeof type !== 'string' || !Object.hasOwn(parsers, type)) {
    throw invalid('type', `must be one of ${Object.keys(parsers).join(', ')}`);
  }
  return parseCommand(type as CommandType, request);
}
