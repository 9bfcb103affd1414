import { openStock } from 'lastunit';
import { openFilled, sold } from './cases.js';
import { oneSku, PLENTY } from './workloads.js';

/** The seconds that an audit takes, after this many orders of one SKU. Each release fills a database in its own format. */
export async function measureAudit(url: string, movements: number, open = openStock): Promise<number> {
  const stock = await openFilled(url, oneSku.skus, PLENTY, open);
  try {
    let next = 1;
    const caller = async (): Promise<void> => {
      while (next < movements) await stock.deduct(oneSku.order(next++)).then(sold);
    };
    await Promise.all(Array.from({ length: 4000 }, caller));
    const startedMs = performance.now();
    const report = await stock.audit();
    if (!report.ok || report.movements !== movements) throw new Error(`The audit gave ${JSON.stringify(report)}`);
    return (performance.now() - startedMs) / 1000;
  } finally {
    await stock.close();
  }
}
