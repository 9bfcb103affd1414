import { COMMIT, type Connection, query } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { isContention } from '../../db/failure.js';
import { sql } from '../../db/sql.js';
import { extentOf, extentQuery, numberEvents } from '../../store/events.js';
import { type OutboxRow, type PendingRow, pendingQuery, pendingRows, readOutbox } from '../../store/outbox.js';
import type { Store } from '../../store/store.js';
import { VersionOrder } from './order.js';

/** Bounds on the rows and on their events. One row that is larger than the bound goes alone. */
interface Bound {
  rows: number;
  events: number;
}

export interface SequencerLimits {
  /** What is put in order at once, and so held in memory. */
  page: Bound;
  /** What one statement reads, or one transaction numbers. */
  step: Bound;
}

const LIMITS: SequencerLimits = { page: { rows: 50_000, events: 100_000 }, step: { rows: 1000, events: 5000 } };

/** A process that loses to a rival looks again, since the rival may have read the outbox before it. */
const TRIES_MAX = 3;

const BEGIN_DIRTY = [sql`SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED`, sql`BEGIN`];

function* split<Entry>(entries: Entry[], sizeOf: (entry: Entry) => number, bound: Bound): Generator<Entry[]> {
  let [part, events]: [Entry[], number] = [[], 0];
  for (const entry of entries) {
    if (part.length >= bound.rows || (part.length > 0 && events + sizeOf(entry) > bound.events)) {
      yield part;
      [part, events] = [[], 0];
    }
    part.push(entry);
    events += sizeOf(entry);
  }
  if (part.length > 0) yield part;
}

/**
 * Numbers the outbox rows that are committed, and moves them into the feed. It keeps no place in the outbox: whatever
 * is there has not been numbered, however late it came. It reads without locks, so an open transaction is nothing to
 * it. Any number of processes may run it at once, and the first to commit wins.
 */
export class Sequencer {
  /** The highest number that this process has seen given. */
  numbered = 0;
  dropped = 0;
  /** The highest that it has given itself, and therefore knows to be on disk. */
  committed = 0;
  /** Whether the last run left a backlog. */
  behind = false;
  /** A backlog is taken a page at a time, round and round, so that rows which must wait do not hide the rest. */
  private afterId = '';

  constructor(
    private readonly database: Database,
    private readonly store: Store,
    private readonly limits: SequencerLimits = LIMITS,
  ) {}

  /** Numbers one page of the outbox, which is all of it unless there is a backlog. */
  async run(): Promise<void> {
    try {
      for (let tries = 0; tries < TRIES_MAX; tries++) if (await this.tryPage()) return;
    } catch (error) {
      // A rival has the feed's row, and is doing the same work.
      if (!isContention(error)) throw error;
    }
    this.behind = false;
  }

  private async tryPage(): Promise<boolean> {
    const { database, store, limits, afterId } = this;
    // The number is read first, so that it vouches for all that is read after it.
    const [extent, found] = await database.run([extentQuery(store), pendingQuery(store, afterId, limits.page.rows)]);
    ({ numbered: this.numbered, dropped: this.dropped } = extentOf(extent?.rows ?? []));
    const pending = pendingRows(found?.rows ?? []);
    const [page = []] = split(pending, ({ size }) => size, limits.page);
    const reachesEnd = page.length === pending.length && pending.length < limits.page.rows;

    const rows: OutboxRow[] = [];
    for await (const row of this.bodies(database, page)) rows.push(row);
    const order = new VersionOrder(rows);
    // One statement's view of the whole outbox has every earlier version of what it shows. A part of it may not.
    const whole = afterId === '' && reachesEnd && !store.flavor.commitsInParts;
    if (!whole && page.length > 0) await this.holdBack(order, new Set(page.map(({ id }) => id)));

    for (const step of split(order.sorted(), ({ events }) => events.length, limits.step)) {
      const [ids, events] = [step.map(({ id }) => id), step.flatMap((row) => row.events)];
      const move = { after: this.numbered, ids, events };
      if (!(await database.session((connection) => numberEvents(connection, store, move)))) return false;
      this.numbered += events.length;
      if (events.length > 0) this.committed = this.numbered;
    }
    this.afterId = reachesEnd ? '' : (page.at(-1)?.id ?? '');
    this.behind = !reachesEnd;
    return true;
  }

  /** Searches the rest of the outbox for earlier versions. They were written before the page was read, so none hides. */
  private async holdBack(order: VersionOrder, page: Set<string>): Promise<void> {
    const { database, store, limits } = this;
    const search = async (connection: Connection): Promise<void> => {
      for (let afterId: string | undefined = ''; afterId !== undefined; ) {
        const pending = pendingRows((await query(connection, pendingQuery(store, afterId, limits.page.rows))).rows);
        const others = pending.filter(({ id }) => !page.has(id));
        for await (const row of this.bodies(connection, others)) order.waitFor(row);
        afterId = pending[limits.page.rows - 1]?.id;
      }
    };
    // A commit can free an item on one shard before it reaches its outbox row on another. Only a dirty read sees that
    // row. The clean read must follow, for the rows that a rival has deleted and will yet roll back.
    if (store.flavor.commitsInParts) {
      await database.session(async (connection) => {
        await connection.run(BEGIN_DIRTY);
        await search(connection);
        await connection.run([COMMIT]);
      });
    }
    await search(database);
  }

  private async *bodies(connection: Connection, pending: PendingRow[]): AsyncGenerator<OutboxRow> {
    for (const step of split(pending, ({ size }) => size, this.limits.step)) {
      yield* await readOutbox(connection, this.store, step);
    }
  }
}
