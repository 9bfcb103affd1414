import type { Connection } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import type { LockSet } from '../../rules/lock-set.js';
import type { ItemRecord, UnitOfWork } from '../../rules/unit-of-work.js';
import { type Loaded, type Locking, load } from '../../store/load.js';
import { itemKeyCells } from '../../store/records.js';
import type { Store } from '../../store/store.js';

/** After this many batches that found no other writer's work, the next is expected to be the same. */
const ALONE_BATCHES_MIN = 4;
/** A server logs each wrong guess as an error, and two busy processes often run a few batches in a row. */
const SERVER_ALONE_BATCHES_MIN = 16;
const ITEMS_MAX = 32_000;
/** How long a reading of the database's clock is carried forward by this process's own. */
const CLOCK_AGE_MS_MAX = 1000;

interface Reading {
  /** Another connection may lead to another server, where the same versions stand for other sales. */
  connection: Connection;
  stamp: number | undefined;
  nowMs: number;
  askedAtMs: number;
  answeredAtMs: number;
}

/**
 * Loads batches. While nobody else writes, the items that were last written are not read again. A transaction that
 * relies on them begins with a check, which fails it if they have changed after all.
 */
export class ItemCache {
  private readonly items = new Map<string, ItemRecord>();
  private aloneBatches = 0;
  private last: Reading | undefined;

  constructor(private readonly store: Store) {}

  async load(connection: Connection, start: readonly Sql[], locks: LockSet, locking: Locking): Promise<Loaded> {
    const { store, last } = this;
    const { solitude, lockUnchanged } = store.flavor;
    const alone = this.aloneBatches >= (solitude ? ALONE_BATCHES_MIN : SERVER_ALONE_BATCHES_MIN);
    if (!alone || last?.connection !== connection) return this.read(connection, start, locks, locking);
    const known = this.known(locks);
    const sureOfAll = known.length === locks.items.size && locks.onlyItems;
    const atMs = performance.now();
    const unread = sureOfAll && atMs - last.askedAtMs < CLOCK_AGE_MS_MAX;
    const nowMs = last.nowMs + Math.floor(atMs - last.answeredAtMs);
    if (solitude) {
      const unsent = [...start, solitude.insist(store.tables, Number(last.stamp))];
      return unread ? { items: known, rows: {}, nowMs, unsent } : this.read(connection, unsent, locks, locking, known);
    }
    if (!unread || !lockUnchanged || locking.queue || locking.patient) {
      return this.read(connection, start, locks, locking);
    }
    const versions = known.reduce((sum, { version }) => sum + version, 0);
    const unsent = [...start, ...lockUnchanged(store.tables, known.map(itemKeyCells), versions)];
    return { items: known, rows: {}, nowMs, unsent };
  }

  /** Takes in a unit of work that has been committed. */
  keep(connection: Connection, unit: UnitOfWork): void {
    if (this.last?.connection !== connection) return;
    if (this.items.size > ITEMS_MAX) this.items.clear();
    for (const item of unit.items.values()) {
      item.stored = true;
      if (item.epoch === null) this.items.set(item.key, item);
      else this.items.delete(item.key);
    }
  }

  forget(): void {
    this.items.clear();
    this.aloneBatches = 0;
  }

  private known(locks: LockSet): ItemRecord[] {
    const known: ItemRecord[] = [];
    for (const key of locks.items.keys()) {
      const item = this.items.get(key);
      if (item) known.push(item);
    }
    return known;
  }

  private async read(
    connection: Connection,
    start: readonly Sql[],
    locks: LockSet,
    locking: Locking,
    known?: ItemRecord[],
  ): Promise<Loaded> {
    const askedAtMs = performance.now();
    const loaded = await load(connection, this.store, start, locks, locking, known);
    const { stamp, nowMs, items } = loaded;
    const asLeft = ({ key, version }: ItemRecord): boolean => (this.items.get(key)?.version ?? version) === version;
    if (this.last?.connection === connection && this.last.stamp === stamp && items.every(asLeft)) this.aloneBatches++;
    else this.forget();
    this.last = { connection, stamp, nowMs, askedAtMs, answeredAtMs: performance.now() };
    return loaded;
  }
}
