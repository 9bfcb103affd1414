// An order row and its deduction in one transaction of the plain SQLite driver.
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import type { QuantityLine, Stock } from 'lastunit';

type Order = { id: string; customer: string };

export async function placeOrder(
  stock: Stock,
  db: DatabaseSyncInstance,
  order: Order,
  lines: QuantityLine[],
): Promise<void> {
  db.exec('PRAGMA synchronous = FULL; BEGIN IMMEDIATE');
  try {
    db.prepare('INSERT INTO orders (id, customer) VALUES (?, ?)').run(order.id, order.customer);
    const result = await stock.within(db).deduct({ id: order.id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
    db.exec('COMMIT');
  } finally {
    if (db.isTransaction) db.exec('ROLLBACK');
  }
}
