// An order row and its deduction in one Drizzle transaction. On MySQL, only the imports and the table differ.
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import { pgTable, text } from 'drizzle-orm/pg-core';
import type { QuantityLine, Stock } from 'lastunit';

const orders = pgTable('orders', { id: text().primaryKey() });

export async function placeOrder(stock: Stock, db: NodePgDatabase, id: string, lines: QuantityLine[]): Promise<void> {
  await db.transaction(async (tx) => {
    await tx.insert(orders).values({ id });
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
