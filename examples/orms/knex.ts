// An order row and its deduction in one Knex transaction, on PostgreSQL or MySQL.
import type { Knex } from 'knex';
import type { QuantityLine, Stock } from 'lastunit';

export async function placeOrder(stock: Stock, knex: Knex, id: string, lines: QuantityLine[]): Promise<void> {
  await knex.transaction(async (tx) => {
    await tx('orders').insert({ id });
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
