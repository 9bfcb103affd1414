// Rows, transactions and row locks, at READ COMMITTED.
import type { Row } from '../../dist/db/connection.js';
import { DatabaseError } from '../../dist/db/failure.js';
import type { Cells, Table } from '../../dist/store/tables.js';

/** A row is never changed in place, so a copy of the maps is a backup. */
export type Rows = Map<string, Row>;

export interface RowLock {
  holder: Transaction;
  queue: Transaction[];
}

/** Work that may have to wait: for a lock, or for some milliseconds. */
export type Work<Outcome> = Generator<RowLock | number, Outcome, void>;

export function keyOf({ keyLength }: Table, cells: Cells): string {
  let key = String(cells[0]);
  for (let at = 1; at < keyLength; at++) key += `\0${cells[at]}`;
  return key;
}

function entryOf<Value>(maps: Map<string, Map<string, Value>>, table: string): Map<string, Value> {
  let map = maps.get(table);
  if (!map) {
    map = new Map();
    maps.set(table, map);
  }
  return map;
}

export class Storage {
  private tables = new Map<string, Rows>();
  private readonly locks = new Map<string, Map<string, RowLock>>();

  committed(table: string): Rows {
    return entryOf(this.tables, table);
  }

  locksOf(table: string): Map<string, RowLock> {
    return entryOf(this.locks, table);
  }

  /** Gives the way to restore it, once. */
  backUp(): () => void {
    const copy = new Map([...this.tables].map(([table, rows]) => [table, new Map(rows)]));
    return () => {
      this.tables = copy;
    };
  }
}

export class Transaction {
  /** By table. Null is a row that it has deleted. */
  readonly writes = new Map<string, Map<string, Row | null>>();
  waitsFor: RowLock | undefined;
  onGranted: (() => void) | undefined;
  private readonly held: [locks: Map<string, RowLock>, key: string][] = [];

  constructor(private readonly storage: Storage) {}

  read(table: string, key: string): Row | undefined {
    const own = this.writes.get(table)?.get(key);
    return own === undefined ? this.storage.committed(table).get(key) : (own ?? undefined);
  }

  scan(table: string): Rows {
    const [committed, own] = [this.storage.committed(table), this.writes.get(table)];
    return own ? applied(new Map(committed), own) : committed;
  }

  write(table: string, key: string, row: Row | null): void {
    entryOf(this.writes, table).set(key, row);
  }

  /** Takes the lock on a key, whether or not it has a row. If another transaction has the lock, it gives that. */
  tryLock(table: string, key: string): RowLock | undefined {
    const locks = this.storage.locksOf(table);
    const lock = locks.get(key);
    if (lock) return lock.holder === this ? undefined : lock;
    locks.set(key, { holder: this, queue: [] });
    this.held.push([locks, key]);
    return undefined;
  }

  /** Joins the line for a lock. The transaction that would close a circle is the deadlock's victim. */
  queueFor(lock: RowLock, onGranted: () => void): void {
    for (let holder: Transaction | undefined = lock.holder; holder; holder = holder.waitsFor?.holder) {
      if (holder === this) throw new DatabaseError('conflict', 'deadlock detected');
    }
    lock.queue.push(this);
    [this.waitsFor, this.onGranted] = [lock, onGranted];
  }

  commit(): void {
    for (const [table, writes] of this.writes) applied(this.storage.committed(table), writes);
    this.release();
  }

  release(): void {
    this.waitsFor?.queue.splice(this.waitsFor.queue.indexOf(this), 1);
    this.waitsFor = undefined;
    for (const entry of this.held.splice(0)) {
      const [locks, key] = entry;
      const lock = locks.get(key) as RowLock;
      const next = lock.queue.shift();
      if (next) {
        [lock.holder, next.waitsFor] = [next, undefined];
        next.held.push(entry);
        next.onGranted?.();
      } else locks.delete(key);
    }
  }
}

function applied(rows: Rows, writes: Map<string, Row | null>): Rows {
  for (const [key, row] of writes) {
    if (row) rows.set(key, row);
    else rows.delete(key);
  }
  return rows;
}
