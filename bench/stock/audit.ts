import type { openStock, Stock } from 'lastunit';
import { openFilled, sold } from './cases.js';
import { median } from './measure.js';
import { oneSku, PLENTY } from './workloads.js';

/** A database, and the release that fills it in its own format. */
export type Subject = [url: string, open?: typeof openStock];

async function fill(stock: Stock, movements: number): Promise<void> {
  let next = 1;
  const caller = async (): Promise<void> => {
    while (next < movements) await stock.deduct(oneSku.order(next++)).then(sold);
  };
  await Promise.all(Array.from({ length: 4000 }, caller));
}

async function timeAudit(stock: Stock, movements: number): Promise<number> {
  const startedMs = performance.now();
  const report = await stock.audit();
  if (!report.ok || report.movements !== movements) throw new Error(`The audit gave ${JSON.stringify(report)}`);
  return (performance.now() - startedMs) / 1000;
}

/** The median seconds of each subject's audit, after this many orders of one SKU. They take turns. */
export async function measureAudits(subjects: Subject[], movements: number, rounds: number): Promise<number[]> {
  const runs: { stock: Stock; seconds: number[] }[] = [];
  try {
    for (const [url, open] of subjects) {
      const stock = await openFilled(url, oneSku.skus, PLENTY, open);
      runs.push({ stock, seconds: [] });
      await fill(stock, movements);
    }
    for (let round = 0; round < rounds; round++) {
      for (const { stock, seconds } of runs) seconds.push(await timeAudit(stock, movements));
    }
    return runs.map(({ seconds }) => median(seconds));
  } finally {
    for (const { stock } of runs) await stock.close();
  }
}
