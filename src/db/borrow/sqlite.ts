// This driver is synchronous, so the caller's statements cannot be made to wait. But nothing can come between the
// statements of one step either. So each step first sees that the transaction is still the one that the call was made
// in, by a savepoint that any COMMIT or ROLLBACK would have taken away, and then runs whole or not at all.
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import type { Borrowed, Result } from '../connection.js';
import { DatabaseError, noTransaction, unusableConnection } from '../failure.js';
import { inOrder } from '../in-order.js';
import type { Sql } from '../sql.js';
import { Statements } from '../sqlite-statements.js';
import { bind, classify, toResult } from '../sqlite-wire.js';
import { runAside } from './aside.js';

class Lender {
  private readonly statements: Statements;
  /** Counts the transactions in which calls were made. */
  private era = 0;
  private calls = 0;
  private readonly next = inOrder();

  constructor(private readonly database: DatabaseSyncInstance) {
    this.statements = new Statements(database);
  }

  lend<Outcome>(work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome> {
    if (!this.inTransaction) throw noTransaction();
    const era = this.mark();
    this.calls++;
    const run = async (statements: readonly Sql[]): Promise<Result[]> => this.step(era, statements);
    const start = (): Promise<Outcome> =>
      work({
        run,
        write: async (statements) => void (await run(statements)),
        rewind: async () => this.mark() === era,
        aside: (code) => runAside(this.database, code),
      }).finally(() => --this.calls === 0 && this.unmark());
    return this.next(start);
  }

  private get inTransaction(): boolean {
    return this.database.isOpen && this.database.isTransaction;
  }

  private step(era: number, statements: readonly Sql[]): Result[] {
    const request = statements.map(bind);
    if (this.mark() !== era) throw new DatabaseError('other', 'the transaction ended while the command was running');
    try {
      return request.map((bound) => toResult(this.statements.run(bound)));
    } catch (error) {
      if (this.inTransaction) this.exec('ROLLBACK TO lastunit');
      throw classify(error as Error);
    }
  }

  /** Moves the savepoint up to now, and gives the era, which is a new one if the savepoint was gone. */
  private mark(): number {
    if (this.calls === 0 || !this.unmark()) this.era++;
    if (this.inTransaction) this.exec('SAVEPOINT lastunit');
    return this.era;
  }

  private unmark(): boolean {
    try {
      this.exec('RELEASE lastunit');
      return true;
    } catch {
      return false;
    }
  }

  private exec(text: string): void {
    try {
      this.statements.run({ text, values: [] });
    } catch (error) {
      throw classify(error as Error);
    }
  }
}

const lenders = new WeakMap<object, Lender>();

export function borrow<Outcome>(connection: object, work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome> {
  if (!(connection instanceof DatabaseSync)) {
    throw unusableConnection(
      'needs a DatabaseSync from the copy of @photostructure/sqlite that lastunit uses. ' +
        "Two copies of SQLite in one process do not see each other's locks, and corrupt a file that they share",
    );
  }
  const lender = lenders.get(connection) ?? new Lender(connection);
  lenders.set(connection, lender);
  return lender.lend(work);
}
