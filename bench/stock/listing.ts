import type { ListDeductionsRequest, Stock } from 'lastunit';
import { openFilled, sold } from './cases.js';
import { median } from './measure.js';

const FILTERS: Record<string, (middle: string) => ListDeductionsRequest> = {
  none: () => ({ newestFirst: true }),
  since: (since) => ({ since }),
  owner: () => ({ owner: 'regular' }),
  'a hot SKU, since': (since) => ({ sku: 'hot', since }),
  'a rare SKU': () => ({ sku: 'rare' }),
  held: () => ({ state: 'held' }),
  confirmed: () => ({ state: 'confirmed' }),
  cancelled: () => ({ state: 'cancelled' }),
  unshipped: () => ({ unshipped: true }),
};

/** A page reads the whole list of each transaction that it touches, so transactions are of one size at every count. */
const BATCH = 500;

/** Each rare kind has 200 deductions, spread evenly among `count` plain sales, which is two pages of it. */
async function fill(stock: Stock, count: number): Promise<string> {
  let middle = '';
  for (let round = 0; round < 200; round++) {
    const take = (id: string, sku: string, more: object = {}): Promise<void> =>
      stock
        .deduct({ id: `${String(round).padStart(3, '0')}-${id}`, lines: [{ sku, quantity: 1 }], ...more })
        .then(sold);
    if (round === 100) middle = new Date().toISOString();
    for (let part = 1; part < count / 200 / BATCH; part++) {
      await Promise.all(Array.from({ length: BATCH }, (_, index) => take(`${part}-${index}`, 'hot')));
    }
    await Promise.all([
      ...Array.from({ length: BATCH - 5 }, (_, index) => take(String(index), 'hot')),
      take('rare', 'rare'),
      take('owned', 'hot', { owner: 'regular' }),
      take('held', 'hot', { holdSeconds: 3600 }),
      take('paid', 'hot', { shipLater: true }),
      stock.cancel({ id: `${round}-cancelled` }),
    ]);
  }
  return middle;
}

/** The median milliseconds of a page of 100 under each filter, among this many deductions. */
export async function measureListing(url: string, count: number): Promise<Record<string, number>> {
  const stock = await openFilled(url, ['hot', 'rare']);
  try {
    const middle = await fill(stock, count);
    const figures: Record<string, number> = {};
    for (const [name, filter] of Object.entries(FILTERS)) {
      const times: number[] = [];
      for (let round = 0; round < 15; round++) {
        const startMs = performance.now();
        const { items } = await stock.listDeductions(filter(middle));
        if (items.length !== 100) throw new Error(`The filter "${name}" gave ${items.length} deductions`);
        times.push(performance.now() - startMs);
      }
      figures[name] = median(times);
    }
    return figures;
  } finally {
    await stock.close();
  }
}
