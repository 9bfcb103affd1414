import { LastunitError } from '../rules/errors.js';

export type FailureKind =
  /** A deadlock or a serialization failure. Nothing was committed. */
  | 'conflict'
  | 'duplicate'
  | 'lock_timeout'
  /** The server is away, read-only, full or starting. A COMMIT that was sent may have happened. */
  | 'connection'
  | 'missing_table'
  /** No retry mends it, and no command is at fault: a privilege is missing, or a setting of the server forbids it. */
  | 'misconfigured'
  /** The server will not store a value: too long, out of range, against a constraint. */
  | 'bad_value'
  /** A statement is larger than the server takes. Fewer rows at a time may pass. */
  | 'too_big'
  | 'other';

/** Any driver's error, sorted by what may be done about it. */
export class DatabaseError extends Error {
  override readonly name: string = 'DatabaseError';
  /** Where the server itself reported the error: how many statements of the round trip had run before it. */
  statementsRun: number | undefined;

  constructor(
    readonly kind: FailureKind,
    message: string,
    /** The SQLSTATE on PostgreSQL, and the error number on MySQL and SQLite. */
    readonly code?: string | number,
    /**
     * What an operator can do about it. Every `misconfigured`, `missing_table` and `too_big` failure has one. So have a
     * read-only server, which is a `connection` failure because a failover may mend it, and text that the database's
     * encoding cannot hold, which is a `bad_value` because only one command of a batch is at fault.
     */
    readonly remedy?: string,
  ) {
    super(message);
  }
}

export const REMEDIES = {
  missingTable:
    'Check that the URL names the right database and schema, and restore the table or run: lastunit migrate',
  privilege: "Grant the URL's user SELECT, INSERT, UPDATE and DELETE on the tables, and CREATE to migrate",
  certificate: "Name the host's authority with sslrootcert=FILE in the URL, or use sslmode=no-verify to trust any",
  packet: 'Raise max_allowed_packet on the server, or send fewer lines',
  readOnly: 'Point the URL at the primary, or make the database writable',
};

/** Whether trying again is pointless, for every command alike. */
export function isMisconfiguration(error: unknown): error is DatabaseError {
  return failedWith(error, 'misconfigured', 'missing_table');
}

export function failedWith(error: unknown, ...kinds: FailureKind[]): error is DatabaseError {
  return error instanceof DatabaseError && kinds.includes(error.kind);
}

/** Whether the whole transaction may succeed if it is simply run again. */
export function isContention(error: unknown): error is DatabaseError {
  return failedWith(error, 'conflict', 'duplicate', 'lock_timeout');
}

/** A refused connection to a name with two addresses has a code and no message. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || String((error as { code?: string }).code) : String(error);
}

export function unusableConnection(problem: string): LastunitError {
  return new LastunitError('invalid_request', `within() ${problem}`, { field: 'connection' });
}

export const noTransaction = (): LastunitError =>
  unusableConnection('needs an open transaction. Run BEGIN on the connection first');

export const transactionEnded = (): DatabaseError => new DatabaseError('other', 'the transaction has ended');

export const poolGiven = (take: string): LastunitError =>
  unusableConnection(`was given a pool, which has no transaction. Take a connection with ${take}, and run BEGIN on it`);
