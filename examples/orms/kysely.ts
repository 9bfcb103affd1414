// An order row and its deduction in one Kysely transaction, on PostgreSQL or MySQL.
import type { Kysely } from 'kysely';
import type { QuantityLine, Stock } from 'lastunit';

interface Tables {
  orders: { id: string };
}

export async function placeOrder(stock: Stock, db: Kysely<Tables>, id: string, lines: QuantityLine[]): Promise<void> {
  await db.transaction().execute(async (tx) => {
    await tx.insertInto('orders').values({ id }).execute();
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
