import { createHash } from 'node:crypto';
import type { StockReads } from '../../rules/api.js';
import { PAGE_ITEMS_MAX, QUANTITY_MAX } from '../../rules/limits.js';
import type { Item } from '../../rules/results.js';
import type { Level } from '../levels/list.js';
import { type Levels, partsOf } from '../levels/read.js';
import { note } from '../notes/causes.js';
import { refuse, type Verdict } from './judge.js';

const PAGES_SEARCHED_MAX = 20;

/** An id made from what the file adds, so that the database takes the same delivery once, however it was saved. */
export function deliveryIdOf(levels: Levels): string {
  const hash = createHash('sha256');
  for (const part of partsOf(levels)) {
    hash.update(part.map(({ sku, location, quantity }) => `${sku}\n${location}\n${quantity}\n`).join(''));
  }
  return `delivery-${hash.digest('hex').slice(0, 32)}`;
}

export function judgeDelivery(level: Level, item: Item | undefined): Verdict {
  const { line, sku, location, quantity } = level;
  if (item && quantity === 0) return 'unchanged';
  const after = (item?.onHand ?? 0) + quantity;
  if (after > QUANTITY_MAX) return refuse(level, 'overflow', note('overflow'));
  return { line, sku, location, before: item?.onHand ?? null, after, quantity };
}

/**
 * Looks for a part's id in the ledger of its least busy item, so that a preview can tell that it is already in.
 * A delivery that lies further back is still added only once, since the write is then a repeat.
 */
export async function wasDelivered(
  stock: Pick<StockReads, 'history'>,
  id: string,
  levels: Level[],
  items: (Item | undefined)[],
): Promise<boolean> {
  const moved = items.filter((item, index) => !item || levels[index]?.quantity !== 0);
  if (moved.length === 0 || moved.includes(undefined)) return false;
  const { sku, location } = (moved as Item[]).reduce((least, item) => (item.version < least.version ? item : least));
  let cursor: string | undefined;
  for (let pages = 0; pages < PAGES_SEARCHED_MAX; pages++) {
    const page = await stock.history({ sku, location, cursor, limit: PAGE_ITEMS_MAX, newestFirst: true });
    if (page?.items.some(({ kind, ref }) => kind === 'adjust' && ref === id)) return true;
    if (!page?.next) break;
    cursor = page.next;
  }
  return false;
}
