// An order row and its deduction in one Prisma transaction, on PostgreSQL or MySQL.
import type { Prisma, PrismaClient } from '@prisma/client';
import type { QuantityLine, Stock } from 'lastunit';

export async function placeOrder(stock: Stock, prisma: PrismaClient, id: string, lines: QuantityLine[]): Promise<void> {
  await prisma.$transaction(async (tx: Prisma.TransactionClient) => {
    await tx.order.create({ data: { id } });
    const result = await stock.within(tx).deduct({ id, lines });
    if (!result.ok) throw new Error(result.message, { cause: result });
  });
}
