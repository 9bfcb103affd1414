// The lines of a `deduct`, an `amend` or a `check`, and the limits that they must keep.
import { invalid } from '../check.js';
import { LastunitError } from '../errors.js';
import { type Amount, addQuantity, digestOf, type ItemKey, itemKeyOf, merged, pairKey } from '../keys.js';
import { FROM_ITEMS_MAX, QUANTITY_MAX } from '../limits.js';
import type { DeductionDetails, DeductionRecord } from '../records.js';
import { refuse, refuseItems } from '../refusals.js';
import type { QuantityLine } from '../requests.js';
import type { Refusal } from '../results.js';
import type { UnitOfWork } from '../unit-of-work.js';

export interface DeductLine extends QuantityLine {
  /** The most of this SKU that `owner` may have afterwards, over all locations. */
  ownerLimit?: number;
}

export interface CartLine extends Amount {
  ownerLimit: number | null;
  /** It names no location, and is filled from the deduction's `from`. */
  open: boolean;
}

/** One line for each item. With `hasFrom`, the lines that omit their location stay apart, one for each SKU. */
export function cartOf(lines: readonly DeductLine[], hasFrom: boolean): CartLine[] {
  let limits: Map<string, number> | undefined;
  for (let index = 0; index < lines.length; index++) {
    const { sku, ownerLimit } = lines[index] as DeductLine;
    if (ownerLimit === undefined) continue;
    limits ??= new Map();
    if ((limits.get(sku) ?? ownerLimit) !== ownerLimit) {
      throw invalid(`lines[${index}].ownerLimit`, 'differs from the limit on an earlier line of the same SKU');
    }
    limits.set(sku, ownerLimit);
  }
  const cart = lines.map(({ sku, location, quantity }): CartLine => {
    const open = hasFrom && location === undefined;
    // No item has a key that ends in the separator.
    const key = open ? `${sku}\0` : pairKey(sku, location ?? '');
    return { key, sku, location: location ?? '', quantity, ownerLimit: limits?.get(sku) ?? null, open };
  });
  return merged(cart, addQuantity);
}

/** What identifies a cart, for `digestOf`. */
export function contentOf(cart: readonly (Amount & Partial<CartLine>)[]): unknown[][] {
  return cart.map(({ sku, location, open, quantity, ownerLimit }) => [
    sku,
    open ? null : location,
    quantity,
    ownerLimit,
  ]);
}

export function checkSpread(cart: CartLine[], from: readonly string[] = []): void {
  const items = cart.filter(({ open }) => open).length * from.length;
  if (items <= FROM_ITEMS_MAX) return;
  const message = `The lines without a location, at every location of from, are ${items} items, and the limit is ${FROM_ITEMS_MAX}`;
  throw new LastunitError('too_large', message, { field: 'from' });
}

/** Every item that could serve the cart. */
export function candidatesOf(cart: CartLine[], from: readonly string[] | undefined): readonly ItemKey[] {
  if (!from) return cart;
  const candidates: ItemKey[] = [];
  for (const line of cart) {
    if (line.open) for (const location of from) candidates.push(itemKeyOf({ sku: line.sku, location }));
    else candidates.push(line);
  }
  return candidates;
}

export function refusalIfUnknown(unit: UnitOfWork, cart: CartLine[], from?: readonly string[]): Refusal | undefined {
  const unknown = cart.filter((line) =>
    line.open ? !candidatesOf([line], from).some(({ key }) => unit.items.has(key)) : !unit.items.has(line.key),
  );
  return unknown.length > 0 ? refuseItems('unknown_sku', unknown) : undefined;
}

type Claimed = Pick<CartLine, 'sku' | 'quantity' | 'ownerLimit'>;

interface Claim {
  sku: string;
  limit: number;
  owned: number;
  requested: number;
}

/** By how much each of the owner's totals would grow. A quantity below 0 is a cut. */
function claimsOf(unit: UnitOfWork, owner: string, lines: Claimed[]): Claim[] {
  const claims = new Map<string, Claim>();
  for (const { sku, quantity, ownerLimit } of lines) {
    const claim = claims.get(sku) ?? { sku, limit: Infinity, owned: unit.ownedBy(owner, sku), requested: 0 };
    claim.requested += quantity;
    claim.limit = ownerLimit ?? claim.limit;
    claims.set(sku, claim);
  }
  return [...claims.values()].filter(({ requested }) => requested > 0);
}

export function refusalIfOverLimit(unit: UnitOfWork, owner: string | null, lines: Claimed[]): Refusal | undefined {
  if (owner === null) return undefined;
  const limits = claimsOf(unit, owner, lines).filter(({ limit, owned, requested }) => owned + requested > limit);
  return limits.length > 0 ? refuse({ code: 'owner_limit', limits }) : undefined;
}

/** An owner's total spans locations, so it can overflow where no item does. */
export function refusalIfHoarded(
  unit: UnitOfWork,
  owner: string | null,
  lines: (Claimed & ItemKey)[],
): Refusal | undefined {
  if (owner === null) return undefined;
  const hoard = claimsOf(unit, owner, lines).find(({ owned, requested }) => owned + requested > QUANTITY_MAX);
  const items = hoard && lines.filter(({ sku }) => sku === hoard.sku);
  return items && refuseItems('overflow', items);
}

/** Refuses a line that no item could ever fill, or that fits but would run out of unit numbers. */
export function refusalIfTooMany(
  unit: UnitOfWork,
  lines: Amount[],
  fits: (line: Amount) => boolean,
): Refusal | undefined {
  const excess = lines.filter(
    (line) =>
      line.quantity > QUANTITY_MAX ||
      (line.quantity + (unit.items.get(line.key)?.issued ?? 0) > QUANTITY_MAX && fits(line)),
  );
  return excess.length > 0 ? refuseItems('overflow', excess) : undefined;
}

interface Requested {
  lines: readonly (Amount & Partial<CartLine>)[];
  holdSeconds: number | null;
  details: DeductionDetails | null;
}

/** Whether two values, or two nested lists of them, are the same. */
const isSame = (first: unknown, second: unknown): boolean =>
  Array.isArray(first) && Array.isArray(second)
    ? first.length === second.length && first.every((each, index) => isSame(each, second[index]))
    : first === second;

/** The orders of a rush ask for the same, and comparing is much quicker than hashing. */
let lastDigested = { asked: [] as unknown[], digest: '' };

/** Identifies a `deduct`, but for its owner, whose name must leave no trace when it is erased. */
export function requestDigest({ lines, holdSeconds, details }: Requested): string {
  const content = contentOf(lines);
  const terms = [details?.shipLater, details?.from, details?.split];
  const asked = [content, holdSeconds, terms];
  if (!isSame(asked, lastDigested.asked)) {
    lastDigested = { asked, digest: digestOf([...content, [{ holdSeconds }, ...terms]]) };
  }
  return lastDigested.digest;
}

/** A deduction stores the digest only once its lines or its expiry no longer say what was asked. */
export function requestDigestOf({ lines, createdMs, expiresMs, details }: DeductionRecord): string {
  const holdSeconds = expiresMs === null ? null : (expiresMs - createdMs) / 1000;
  return details?.digest ?? requestDigest({ lines, holdSeconds, details });
}
