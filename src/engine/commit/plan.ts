import { COMMIT, type Connection } from '../../db/connection.js';
import { DatabaseError, failedWith, isContention } from '../../db/failure.js';
import type { Sql } from '../../db/sql.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { flushStatements } from '../../store/heartbeat.js';
import { blameOtherRow } from '../../store/item-locks.js';
import type { CommitId } from '../../store/outbox.js';
import type { Context } from '../context.js';
import type { PendingCommand } from '../queue/call.js';
import { asStale, type Decided, type Transaction } from './strategy.js';

/** A batch that is decided, and ready to be committed. */
export class Plan {
  constructor(
    readonly transaction: Transaction,
    readonly unit: UnitOfWork,
    readonly decided: Decided<PendingCommand>,
    readonly commit: CommitId,
    readonly statements: Sql[],
  ) {}

  /** A caller who has been told meanwhile that nothing was done must not be proved wrong. */
  get isAbandoned(): boolean {
    return this.decided.some(([entry]) => entry.outcome);
  }

  /** Sends the writes and the COMMIT. The commands are then in doubt, unless it fails in a way that says otherwise. */
  async send({ store, verifier }: Context, run: Connection['run']): Promise<void> {
    const { transaction, decided, commit } = this;
    const writes = this.statements.length > 0;
    const statements = !writes && decided.some(isReplay) ? flushStatements(store) : this.statements;
    for (const [entry] of decided) entry.committing(commit);
    try {
      await run([...statements, COMMIT]);
    } catch (error) {
      const beforeCommit = error instanceof DatabaseError && (error.statementsRun ?? Infinity) < statements.length;
      if (beforeCommit || isContention(error) || !writes) for (const [entry] of decided) entry.notCommitted();
      if (failedWith(error, 'duplicate')) verifier.doubt(transaction.locks);
      if (!transaction.unverified) throw blameOtherRow(error);
      throw beforeCommit ? asStale(error) : error;
    }
  }
}

/** A user's command that succeeds with no write rests on an earlier commit, which may not be on disk yet. */
function isReplay([{ command }, outcome]: Decided[number]): boolean {
  return 'ok' in outcome && outcome.ok && command.type !== 'fold' && command.type !== 'expire';
}
