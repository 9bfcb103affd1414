import type { Borrowed, Result } from '../connection.js';
import { failedWith } from '../failure.js';
import { inOrder } from '../in-order.js';
import type { Sql } from '../sql.js';

/** How one database works through a library that hides its driver. */
export interface HiddenLine {
  /** Leaves a mark in the transaction, which goes if the transaction ends or rolls back to an earlier savepoint. */
  mark(): Promise<void>;
  read(statement: Sql): Promise<Result>;
  /** Applies the statements whole or not at all, and only if the mark is still there. */
  change(statements: readonly Sql[]): Promise<Result[]>;
  /** Whether the duplicate key that `change` last met left the caller's own work as it was. */
  mayRetry(): boolean;
}

const READS = /^[\s(]*(\/\*.*?\*\/\s*)*(SELECT|SHOW)\b/;

/** Runs a command in steps, each of which is safe whenever the transaction ends. */
export async function inSteps<Outcome>(
  line: HiddenLine,
  work: (borrowed: Borrowed) => Promise<Outcome>,
): Promise<Outcome> {
  let failure: unknown;
  const next = inOrder();
  const step = (send: () => Promise<Result[]>): Promise<Result[]> =>
    next(async () => {
      if (failure) throw failure;
      return send().catch((error: unknown) => {
        failure = error;
        throw error;
      });
    });
  const run = async (statements: readonly Sql[]): Promise<Result[]> => {
    const results: Result[] = [];
    while (results.length < statements.length) {
      const rest = statements.slice(results.length);
      const firstRead = rest.findIndex(({ start }) => READS.test(start));
      if (firstRead === 0) results.push(await line.read(rest[0] as Sql));
      else results.push(...(await line.change(firstRead < 0 ? rest : rest.slice(0, firstRead))));
    }
    return results;
  };
  await line.mark();
  return work({
    run: (statements) => step(() => run(statements)),
    write: async (statements) => void (statements.length > 0 && (await step(() => line.change(statements)))),
    async rewind() {
      if (failure && !(failedWith(failure, 'duplicate') && line.mayRetry())) return false;
      failure = undefined;
      return true;
    },
    aside: (code) => code(),
  });
}
