// Behind a pooler, a transaction may be sent ahead only while the server's connection is sure to stay lent. A pooler
// takes it back when the server says that it is idle, and some then give the remaining replies to nobody, or to a
// stranger. So each transaction of a chain ends by beginning the next, and the server is never idle between them.
import { COMMIT, type Result, ROLLBACK } from '../connection.js';
import { DatabaseError } from '../failure.js';
import type { InOrder } from '../in-order.js';
import { type Sql, sql } from '../sql.js';
import { BEGIN } from './pooled.js';

/** A chain then ends, so that the pooler's other clients get their turn. */
const CHAIN_MS_MAX = 50;

/** A COMMIT that fails leaves the server idle, so whatever was deferred to it runs first. */
const COMMIT_AND_BEGIN = [sql`SET CONSTRAINTS ALL IMMEDIATE`, COMMIT, BEGIN];
const BEGUN: Result = { rows: [], matched: 0 };

/** With `follows`, the statements go out at once, into the transaction that those before them will have begun. */
type Send = (statements: readonly Sql[], follows: boolean) => Promise<Result[]>;

export class Chain {
  /** The transaction under way, if it ends by beginning one that nothing has been sent to. */
  private open: readonly Sql[] | undefined;
  private startedMs = 0;

  constructor(
    private readonly send: Send,
    private readonly next: InOrder,
  ) {}

  /** `Connection.runBehind`. The first of a chain waits for the reply to the transaction before it. */
  readonly runBehind = (transaction: readonly Sql[]): Promise<Result[]> => {
    const reply = this.open ? this.link(transaction, true) : this.next(() => this.link(transaction, false));
    void this.next(() => this.letGo(transaction, reply).catch(() => {}));
    return reply;
  };

  private async link(transaction: readonly Sql[], follows: boolean): Promise<Result[]> {
    if (!follows) this.startedMs = performance.now();
    const goesOn = performance.now() - this.startedMs < CHAIN_MS_MAX;
    this.open = goesOn ? transaction : undefined;
    const skipped = follows ? [BEGUN] : [];
    const statements = [...transaction.slice(skipped.length, -1), ...(goesOn ? COMMIT_AND_BEGIN : [COMMIT])];
    try {
      return [...skipped, ...(await this.send(statements, follows))].slice(0, transaction.length);
    } catch (error) {
      if (!(error instanceof DatabaseError) || error.statementsRun === undefined) throw error;
      // The commit stands, so the failure must not pass for one that undid it.
      if (error.statementsRun > statements.indexOf(COMMIT)) throw new DatabaseError('connection', error.message);
      error.statementsRun = Math.min(error.statementsRun + skipped.length, transaction.length - 1);
      throw error;
    }
  }

  /** Ends the transaction that was begun for nobody. After a failure it is the caller who rolls back. */
  private async letGo(transaction: readonly Sql[], reply: Promise<Result[]>): Promise<void> {
    const succeeded = await reply.then(Boolean, () => false);
    if (this.open !== transaction) return;
    this.open = undefined;
    if (succeeded) await this.send([ROLLBACK], false);
  }
}
