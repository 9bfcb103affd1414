/**
 * What `within` needs of a transaction whose library it does not know, on PostgreSQL or MySQL. Both methods send one
 * statement, with no parameters. They must reject with the driver's error, and once the transaction has ended.
 */
export interface Executor {
  /** The library's own object for the transaction. Calls that give the same one run one after another. */
  transaction: object;
  /** Gives a SELECT's rows, as objects. On MySQL an integer must be a number or a bigint. */
  query(sql: string): Promise<readonly object[]>;
  /** Gives how many rows the statement matched. */
  execute(sql: string): Promise<number>;
}

/** The two methods alone. */
export type Sender = Omit<Executor, 'transaction'>;
