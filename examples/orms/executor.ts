// An executor for a library that lastunit does not know. `Tx` stands for that library's transaction.
import type { Executor } from 'lastunit';

export interface Tx {
  raw(sql: string): Promise<{ rows: object[]; rowCount: number }>;
}

export const executorOf = (tx: Tx): Executor => ({
  transaction: tx,
  query: async (sql) => (await tx.raw(sql)).rows,
  execute: async (sql) => (await tx.raw(sql)).rowCount,
});
