import { setTimeout as sleep } from 'node:timers/promises';
import { connectSql } from '../../test/servers/index.js';
import { openFilled, sold } from './cases.js';

export interface Isolation {
  /** The slowest order of another SKU. */
  delayMsMax: number;
  /** How many times orders of other SKUs stood still for over 50 ms. */
  stalls: number;
}

/** An outside transaction holds one SKU, while callers go on ordering it and another. The baseline `holds` nothing. */
export async function measureIsolation(url: string, holdSeconds: number, holds: boolean): Promise<Isolation> {
  const stock = await openFilled(url, ['free', 'held']);
  const outside = await connectSql(url);
  const isolation = { delayMsMax: 0, stalls: 0 };
  let [next, holding, answeredMs] = [0, true, performance.now()];
  const order = (sku: string): Promise<void> =>
    stock.deduct({ id: `${next++}`, lines: [{ sku, quantity: 1 }] }).then(sold);
  await outside.query('BEGIN');
  if (holds) sold(await stock.within(outside.driver).deduct({ id: 'outside', lines: [{ sku: 'held', quantity: 1 }] }));
  const others = Array.from({ length: 64 }, async () => {
    while (holding) {
      const sentMs = performance.now();
      await order('free');
      if (performance.now() - Math.max(answeredMs, sentMs) > 50) isolation.stalls++;
      answeredMs = performance.now();
      isolation.delayMsMax = Math.max(isolation.delayMsMax, answeredMs - sentMs);
    }
  });
  const waiting: Promise<void>[] = [];
  for (const endMs = performance.now() + holdSeconds * 1000; performance.now() < endMs; await sleep(20)) {
    waiting.push(order('held'));
  }
  holding = false;
  await Promise.all(others);
  await outside.query('COMMIT');
  await Promise.all(waiting);
  await Promise.all([outside.close(), stock.close()]);
  return isolation;
}
