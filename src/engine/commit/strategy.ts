import type { Connection } from '../../db/connection.js';
import { DatabaseError, failedWith } from '../../db/failure.js';
import type { Sql } from '../../db/sql.js';
import { addLocks, type Command, type Decision } from '../../rules/decide.js';
import type { LastunitError } from '../../rules/errors.js';
import { type Footprint, LockSet } from '../../rules/lock-set.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import type { Waits } from '../../store/item-locks.js';
import type { CommitId } from '../../store/outbox.js';

export type Outcome = Decision | LastunitError;

/** A command, with what an earlier look at its deduction showed that it must also lock. */
export interface Entry {
  readonly command: Command;
  footprint: Footprint | undefined;
}

export type Decided<Of extends Entry = Entry> = [entry: Of, outcome: Outcome][];

/** How a transaction starts, and how long it waits for its locks. */
export interface Start extends Waits {
  statements: readonly Sql[];
}

/** One way to carry commands through a transaction: locked, optimistic, cached, or within the caller's own. */
export interface CommitStrategy {
  /** Starts a transaction for these commands. Undefined, with nothing sent, if this way does not suit them. */
  begin(connection: Connection, entries: readonly Entry[], start: Start): Promise<Transaction> | undefined;
}

export interface Transaction {
  /** The rows that it has locked, or that its statements will check before they write. */
  readonly locks: LockSet;
  /** Its statements rest on remembered rows, and may fail only because those have changed. */
  readonly unverified?: boolean;
  /** A fresh unit of work over what was read. Deciding changes it, so each round of deciding needs its own. */
  unit(): UnitOfWork;
  /** Whether this way can stand behind these outcomes. If not, the commands start again under locks. */
  accepts(unit: UnitOfWork, decided: Decided): boolean;
  /** All that must be sent before COMMIT. Undefined if the commands must start again under locks after all. */
  statements(unit: UnitOfWork, decided: Decided, commit: CommitId): Promise<Sql[] | undefined> | Sql[];
  committed?(unit: UnitOfWork): void;
}

export function lockSetOf(entries: readonly Entry[]): LockSet {
  const locks = new LockSet();
  for (const { command, footprint } of entries) addLocks(locks, command, footprint);
  return locks;
}

export const allSucceeded = (decided: Decided): boolean =>
  decided.every(([, outcome]) => 'ok' in outcome && outcome.ok);

/** The check of remembered rows has no error of its own. If the cause was another, the next try will meet it. */
export const asStale = (error: unknown): unknown =>
  failedWith(error, 'bad_value', 'other') ? new DatabaseError('conflict', 'another writer has changed a row') : error;
