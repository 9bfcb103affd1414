import type { Borrowed, Result } from '../connection.js';
import { DatabaseError, failedWith } from '../failure.js';
import { inOrder } from '../in-order.js';
import { type Sql, sql } from '../sql.js';

export const SAVEPOINT = sql`SAVEPOINT lastunit`;
export const RELEASE = sql`RELEASE SAVEPOINT lastunit`;
export const ROLLBACK_TO = sql`ROLLBACK TO SAVEPOINT lastunit`;

/** How one driver works behind a savepoint, on a connection whose turn is taken. */
export interface Line {
  /** Sets the savepoint unless it is set, and runs the statements. With `keep`, it then lets the savepoint go. */
  run(statements: readonly Sql[], keep: boolean): Promise<Result[]>;
  /** Goes back to the savepoint. False if the transaction is gone. It never throws. */
  undo(): Promise<boolean>;
  /** Lets the savepoint go, if it is still set. `failed` says that the server failed a statement. */
  end(failed: boolean): Promise<void>;
}

/** Runs a command so that all of it stands, or none. */
export async function behindSavepoint<Outcome>(
  line: Line,
  aside: Borrowed['aside'],
  work: (borrowed: Borrowed) => Promise<Outcome>,
): Promise<Outcome> {
  let failure: unknown;
  let ended = false;
  const next = inOrder();
  const run = (statements: readonly Sql[], keep: boolean): Promise<Result[]> =>
    next(async () => {
      // After a deadlock MySQL has left the transaction, and one more statement would commit by itself.
      if (failure) throw failure;
      if (ended) throw new DatabaseError('other', 'the command has ended');
      return line.run(statements, keep).catch((error: unknown) => {
        failure = error;
        throw error;
      });
    });
  const rewind = (): Promise<boolean> =>
    next(async () => {
      if (ended || failedWith(failure, 'conflict', 'connection') || !(await line.undo())) return false;
      failure = undefined;
      return true;
    });
  const end = (undo: boolean): Promise<void> =>
    next(async () => {
      ended = true;
      if (undo || failure) await line.undo();
      await line.end(failure instanceof DatabaseError);
      if (failure && !undo) throw failure;
    });
  let outcome: Outcome;
  try {
    outcome = await work({
      run: (statements) => run(statements, false),
      write: async (statements) => void (await run(statements, true)),
      rewind,
      aside,
    });
  } catch (error) {
    await end(true).catch(() => {});
    throw error;
  }
  await end(false);
  return outcome;
}
