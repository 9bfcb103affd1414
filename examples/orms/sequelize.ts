// An order row and its deduction in one Sequelize transaction, on PostgreSQL or MySQL.
import type { QuantityLine, Stock } from 'lastunit';
import type { Sequelize } from 'sequelize';

export async function placeOrder(stock: Stock, db: Sequelize, id: string, lines: QuantityLine[]): Promise<void> {
  await db.transaction(async (tx) => {
    await db.model('Order').create({ id }, { transaction: tx });
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
