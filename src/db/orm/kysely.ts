import { transactionEnded } from '../failure.js';
import type { Sender } from './executor.js';

interface KyselyConnection {
  executeQuery(query: object): Promise<{ rows: object[]; numAffectedRows?: bigint }>;
}

export interface KyselyTransaction {
  getExecutor(): {
    provideConnection<Outcome>(use: (connection: KyselyConnection) => Promise<Outcome>): Promise<Outcome>;
  };
}

/** Kysely lends its connection to one user at a time, so other statements and the transaction's end wait. */
export async function lendKysely<Outcome>(
  transaction: KyselyTransaction,
  work: (sender: Sender) => Promise<Outcome>,
): Promise<Outcome> {
  let wasLent = false;
  try {
    return await transaction.getExecutor().provideConnection((connection) => {
      wasLent = true;
      const send = (sql: string): ReturnType<KyselyConnection['executeQuery']> =>
        connection.executeQuery({ sql, parameters: [], query: { kind: 'RawNode' }, queryId: { queryId: 'lastunit' } });
      return work({
        query: async (sql) => (await send(sql)).rows,
        execute: async (sql) => Number((await send(sql)).numAffectedRows ?? 0),
      });
    });
  } catch (error) {
    throw wasLent ? error : transactionEnded();
  }
}
