// The schemes that go wrong, and the two baselines. Nothing outside the race may use them.
import { randomUUID } from 'node:crypto';
import { query, type Row } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { type Sql, sql } from '../../db/sql.js';
import type { Retry } from '../../rows/api.js';
import { lockInProcess } from '../../rows/locks/mutex.js';
import { LOST, Tries } from '../../rows/tries.js';
import { KEYS, type ScratchTable, type Track, tableOf } from '../track/track.js';
import { type Contender, jobsOf, type Outcome, ROUTE_RETRY } from './contender.js';

type Jobs = Omit<Contender, 'close'>;

export async function readRow(database: Database, track: Track, table: ScratchTable, id: number): Promise<Row> {
  const { rows } = await query(
    database,
    sql`SELECT * FROM ${tableOf(track, table)} WHERE ${sql.id(KEYS[table])} = ${id}`,
  );
  return rows[0] as Row;
}

/** Tries again only if the database itself gave up on a lock. */
function write(database: Database, statement: Sql): Promise<Outcome> {
  const tries = new Tries('the scratch table', {}, false);
  return tries.run(async () => ({ accepted: (await query(database, statement)).matched > 0, retries: tries.retries }));
}

function subtract(database: Database, track: Track, id: number, quantity: number, condition = sql``): Promise<Outcome> {
  const coupon = tableOf(track, 'coupon');
  return write(
    database,
    sql`UPDATE ${coupon} SET stock = stock - ${quantity} WHERE id = ${id} ${condition}`.prepared(),
  );
}

function unguarded(database: Database, track: Track): Jobs {
  return {
    async buy(id, quantity, afterRead) {
      const row = await readRow(database, track, 'coupon', id);
      await afterRead?.(row);
      return Number(row.stock) >= quantity ? subtract(database, track, id, quantity) : { accepted: false, retries: 0 };
    },
  };
}

function mutex(database: Database, track: Track): Jobs {
  const { buy } = unguarded(database, track);
  return {
    buy: (id, quantity, afterRead) => {
      const tries = new Tries('the scratch table', {}, false);
      return tries.run(async () => {
        const release = await lockInProcess(String(id), tries.deadlineMs);
        return release === LOST ? LOST : buy(id, quantity, afterRead).finally(release);
      });
    },
  };
}

function timestamp(database: Database, track: Track): Jobs {
  const updaterOf =
    (table: ScratchTable, retry: Retry): Parameters<typeof jobsOf>[0] =>
    (id, change) => {
      const tries = new Tries(table, retry, false);
      return tries.run(async () => {
        const row = await readRow(database, track, table, id);
        const changes = await change(row);
        if (!changes) return { accepted: false, retries: tries.retries };
        const settings = Object.entries(changes).map(([name, value]) => sql`${sql.id(name)} = ${value as string}`);
        const { matched } = await query(
          database,
          sql`UPDATE ${tableOf(track, table)} SET ${sql.join(settings)}, update_time = CURRENT_TIMESTAMP
          WHERE ${sql.id(KEYS[table])} = ${id} AND update_time = ${row.update_time as string}`,
        );
        return matched > 0 ? { accepted: true, retries: tries.retries } : LOST;
      });
    };
  return jobsOf(updaterOf('coupon', {}), updaterOf('route', ROUTE_RETRY));
}

export const handWritten: Record<string, (database: Database, track: Track) => Jobs> = {
  unguarded,
  mutex,
  timestamp,
  'stock-positive': (database, track) => ({
    buy: (id, quantity) => subtract(database, track, id, quantity, sql`AND stock > 0`),
  }),
  'hot-row': (database, track) => ({ buy: (id, quantity) => subtract(database, track, id, quantity) }),
  'insert-only': (database, track) => ({
    buy: (id, quantity) =>
      write(
        database,
        sql`INSERT INTO ${tableOf(track, 'sale')} VALUES (${randomUUID()}, ${id}, ${quantity})`.prepared(),
      ),
  }),
};
