import { query } from '../../db/connection.js';
import { failedWith, messageOf } from '../../db/failure.js';
import { ENGINE_HAS_NO_SAVEPOINTS } from '../../db/mysql-failure.js';
import { sql } from '../../db/sql.js';
import { keyText } from '../events/ids.js';
import type { Gathering } from '../store/gathering.js';
import { type LockedGroup, lockGroups, markGroups } from '../store/groups.js';
import { type Parking, park, unpark } from '../store/parked.js';
import type { Store } from '../store/store.js';
import type { TargetTable, Wanted } from '../target/table.js';
import { derive } from './derive.js';
import { CACHE_BYTES_MAX, type GroupCache, type KnownGroup } from './group-cache.js';
import { membersOf } from './members.js';
import type { Touch, Touches } from './store-changes.js';

export interface Written {
  /** Rows of the target that changed. */
  rows: number;
  parkings: Parking[];
  /** For the cache, once the transaction has committed. */
  groups: Map<string, KnownGroup>;
}

type Write = Wanted & { group: LockedGroup };

/** The part of a batch that follows its images: lock the groups, derive them and write the target. */
export class GroupWriter {
  private readonly failures = new Map<LockedGroup, string>();
  private hasSavepoints = true;

  constructor(
    private readonly store: Store,
    private readonly target: TargetTable,
    private readonly cache: GroupCache,
    private readonly connection: Gathering,
  ) {}

  async write(touches: Touches, toOwn: ReadonlySet<string>): Promise<Written> {
    const { store, connection, failures } = this;
    const locked = await lockGroups(store, connection, new Map([...touches].map(([id, { key }]) => [id, key])));
    const writes: Write[] = [];
    const groups = new Map<string, KnownGroup>();
    let bytes = 0;
    // Read the rows after taking the locks: a batch that waited here must see what the one before it stored.
    for await (const page of membersOf(connection, this.cache, locked, touches)) {
      for (const [group, known] of page) {
        if (typeof known === 'string') {
          failures.set(group, known);
          continue;
        }
        const write = this.writeOf(group, known, touches.get(group.id), group.owned || toOwn.has(group.id));
        if (write) writes.push(write);
        // A batch can touch far more rows than fit in memory, so it holds on to no more than the cache would.
        if (bytes + known.bytes > CACHE_BYTES_MAX) continue;
        bytes += known.bytes;
        groups.set(group.id, known);
      }
    }
    const rows = writes.length > 0 ? await this.writeOrSplit(writes) : 0;

    const idsOf = (all: LockedGroup[]): string[] => all.map(({ id }) => id);
    const mended = idsOf(locked.filter((group) => group.parked && !failures.has(group)));
    const parkings = [...failures].map(([{ id, key }, reason]) => ({
      id,
      kind: 'group',
      origin: keyText(key),
      reason,
    }));
    await markGroups(connection, idsOf(writes.map(({ group }) => group).filter(({ owned }) => !owned)), 'owned', true);
    await markGroups(connection, idsOf([...failures.keys()]), 'parked', true);
    await markGroups(connection, mended, 'parked', false);
    await park(store, connection, parkings);
    await unpark(connection, mended);
    return { rows, parkings, groups };
  }

  private writeOf(group: LockedGroup, known: KnownGroup, touched: Touch | undefined, own: boolean): Write | undefined {
    if (group.key === null) return undefined;
    try {
      const derived = derive(this.store.plan, group.key, known.members);
      // Until sync has derived a row, it may be the application's, with its parent's event still on the way.
      if (derived || own || this.derivedBefore(group, known, touched)) {
        return { ...this.target.wanted(group.key, derived), group };
      }
    } catch (error) {
      this.failures.set(group, messageOf(error));
    }
    return undefined;
  }

  /** Whether the group gave a row before this batch's changes, going by what the events say of that. */
  private derivedBefore(group: LockedGroup, { members }: KnownGroup, touched: Touch | undefined): boolean {
    if (!touched?.formerRows.size) return false;
    try {
      return derive(this.store.plan, group.key, members.with(touched.formerRows)) !== undefined;
    } catch {
      return false;
    }
  }

  /** Writes the rows together. If the target refuses, halves them until each refusal stands alone. */
  private async writeOrSplit(writes: readonly Write[], again = false): Promise<number> {
    if (this.hasSavepoints) await this.connection.later.run([sql`SAVEPOINT lastunit_sync`]);
    try {
      return await this.target.write(this.connection, writes);
    } catch (error) {
      if (!failedWith(error, 'bad_value', 'duplicate', 'misconfigured', 'other')) throw error;
      if (this.hasSavepoints && error.code === ENGINE_HAS_NO_SAVEPOINTS) {
        this.hasSavepoints = false;
        return this.writeOrSplit(writes, again);
      }
      await this.recoverFrom(error);
      const half = writes.length >> 1;
      if (half > 0)
        return (await this.writeOrSplit(writes.slice(0, half))) + (await this.writeOrSplit(writes.slice(half)));
      // The application may have inserted the row a moment ago.
      if (error.kind === 'duplicate' && !again) return this.writeOrSplit(writes, true);
      for (const { group } of writes) this.failures.set(group, `The target refused the row: ${error.message}`);
      return 0;
    }
  }

  /** Throws if the failure took the transaction with it. Rows that were written before it are right, so they may stay. */
  private async recoverFrom(failure: unknown): Promise<void> {
    if (this.hasSavepoints) {
      await this.connection.run([sql`ROLLBACK TO SAVEPOINT lastunit_sync`, sql`RELEASE SAVEPOINT lastunit_sync`]);
      return;
    }
    const { rows } = await query(this.connection, sql`SELECT @@in_transaction AS alive`);
    if (Number(rows[0]?.alive) !== 1) throw failure;
  }
}
