import type { BatchCommand } from '../src/rules/api.js';
import type { BatchEntry, BatchResult, Item } from '../src/rules/results.js';
import { itemPath, newId, Problem, post, read } from './api.js';

export const SALE_SKU = 'sample-concert-ticket';
export const SALE_UNITS = 500;
export const SALE_BUYERS = 2000;

/** As many connections as a browser opens to one host, less one for the live figures. */
const LANES = 5;
const WAVE_BUYERS = 10;
/** Spreads the crowd over a few seconds, so that there is something to watch. */
const SALE_MS = 6000;

const mug = { sku: 'sample-mug', location: 'berlin' };
const tea = { sku: 'sample-jasmine-tea', location: 'shanghai' };

// The ids are fixed, so loading the sample twice loads it once.
const delivery = {
  id: 'sample-delivery',
  reason: 'Sample data',
  lines: [
    { sku: SALE_SKU, delta: SALE_UNITS },
    { sku: 'sample-coupon-10-off', delta: 5000 },
    { sku: 'sample-desk-lamp', location: 'berlin', delta: 36 },
    { sku: 'sample-notebook', location: 'berlin', delta: 1200 },
    { sku: 'sample-mug', location: 'shanghai', delta: 180 },
    { ...mug, delta: 240 },
    { ...tea, delta: 75 },
  ],
};
const orders: BatchCommand[] = [
  {
    type: 'deduct',
    id: 'sample-order-1',
    owner: 'customer-1',
    lines: [
      { ...mug, quantity: 6 },
      { ...tea, quantity: 2 },
    ],
  },
  { type: 'giveBack', id: 'sample-return-1', deductionId: 'sample-order-1', lines: [{ ...mug, quantity: 1 }] },
  { type: 'deduct', id: 'sample-order-2', owner: 'customer-2', holdSeconds: 3600, lines: [{ ...mug, quantity: 12 }] },
];

async function batch(commands: BatchCommand[]): Promise<BatchEntry[]> {
  return (await post<BatchResult>('v1/batch', { commands })).results;
}

export async function loadSample(): Promise<void> {
  await post('v1/adjustments', delivery);
  for (const result of await batch(orders)) if (!result.ok) throw new Problem(result);
}

export interface Tally {
  sold: number;
  refused: number;
}

/** Stocks the sample's ticket, sends the buyers, and gives the item as the database has it afterwards. */
export async function runSale(onTally: (tally: Tally) => void, signal: AbortSignal): Promise<Item> {
  const id = newId('sample-sale');
  const { available } = await read<Item>(itemPath(SALE_SKU));
  if (available !== SALE_UNITS) {
    await post('v1/adjustments', {
      id,
      reason: 'Sample data',
      lines: [{ sku: SALE_SKU, delta: SALE_UNITS - available }],
    });
  }

  const startMs = performance.now();
  const tally = { sold: 0, refused: 0 };
  let sent = 0;
  const lane = async (): Promise<void> => {
    while (sent < SALE_BUYERS && !signal.aborted) {
      const first = sent;
      sent += WAVE_BUYERS;
      // The crowd builds up, so the stock lasts half the time though there are four buyers to a unit.
      const dueMs = startMs + SALE_MS * Math.sqrt(first / SALE_BUYERS);
      await new Promise((resolve) => setTimeout(resolve, dueMs - performance.now()));
      const wave = Array.from({ length: WAVE_BUYERS }, (_, index): BatchCommand => {
        const buyer = first + index + 1;
        return {
          type: 'deduct',
          id: `${id}-${buyer}`,
          owner: `buyer-${buyer}`,
          lines: [{ sku: SALE_SKU, quantity: 1 }],
        };
      });
      for (const result of await batch(wave)) {
        if (result.ok) tally.sold += 1;
        else if (result.code === 'insufficient_stock') tally.refused += 1;
        else throw new Problem(result);
      }
      onTally({ ...tally });
    }
  };
  try {
    await Promise.all(Array.from({ length: LANES }, lane));
  } finally {
    // One lane's failure stops the others.
    sent = SALE_BUYERS;
  }
  return read(itemPath(SALE_SKU));
}
