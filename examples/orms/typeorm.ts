// An order row and its deduction in one TypeORM transaction, on PostgreSQL or MySQL.
import type { QuantityLine, Stock } from 'lastunit';
import type { DataSource } from 'typeorm';

export async function placeOrder(stock: Stock, source: DataSource, id: string, lines: QuantityLine[]): Promise<void> {
  await source.transaction(async (tx) => {
    await tx.insert('Order', { id });
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
