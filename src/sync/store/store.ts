import { type Connection, query } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { DatabaseError, failedWith } from '../../db/failure.js';
import { type Sql, sql } from '../../db/sql.js';
import { LastunitError } from '../../rules/errors.js';
import type { Plan } from '../plan.js';
import { STORE_DIALECTS, type StoreDialect } from './dialect.js';

/** The version of the `lastunit_sync_` tables, and of the ids, positions and images in them. */
const FORMAT = 1;

/** The target's database, as one derived table sees it. */
export interface Store {
  database: Database;
  dialect: StoreDialect;
  plan: Plan;
  /** A stored position that has no time is from before this. */
  stampedSinceMs: number;
}

/** Matches this derived table's ids: `0` is the character after the `/` that ends a scope. */
export const inScope = ({ plan }: Store, after: string = plan.scope): Sql =>
  sql`id > ${after} AND id < ${`${plan.scope.slice(0, -1)}0`}`;

/** This derived table's rows in one of the store's tables, a page at a time. */
export async function* scanScope<Shape extends { id: string }>(
  store: Store,
  select: Sql,
  size: number,
  condition: Sql = sql`TRUE`,
): AsyncGenerator<Shape[]> {
  for (let after: string | undefined = store.plan.scope; after !== undefined; ) {
    const page: Sql = sql`${select} WHERE ${inScope(store, after)} AND ${condition} ORDER BY id LIMIT ${size}`;
    const { rows } = await query<Shape>(store.database, page);
    if (rows.length > 0) yield rows;
    after = rows[size - 1]?.id;
  }
}

export function replacing({ dialect }: Store, ...columns: string[]): Sql {
  return dialect.onDuplicate(sql.join(columns.map((column) => sql`${sql.id(column)} = ${dialect.offered(column)}`)));
}

export function refuseNewer(format: number): void {
  if (format <= FORMAT) return;
  const message = `The lastunit_sync_ tables have format ${format}, and this release knows ${FORMAT}. Upgrade lastunit`;
  throw new LastunitError('schema_mismatch', message);
}

/** The table of states comes last: where it exists, all do. */
function definitions({ id, text, bytes, tableOptions }: StoreDialect): Sql[] {
  const table = (name: string, columns: Sql): Sql =>
    sql`CREATE TABLE ${sql.id(`lastunit_sync_${name}`)} (id ${id} NOT NULL PRIMARY KEY, ${columns}) ${tableOptions}`;
  return [
    table('images', sql`group_id ${id}, at_position ${id} NOT NULL, image ${text}`),
    sql`CREATE INDEX lastunit_sync_images_group ON lastunit_sync_images (group_id)`,
    table('groups', sql`group_key ${text} NOT NULL, revision BIGINT NOT NULL, owned INT NOT NULL, parked INT NOT NULL`),
    table(
      'parked',
      sql`kind ${id} NOT NULL, origin ${text} NOT NULL, reason ${text} NOT NULL, at_position ${id}, payload ${bytes},
        parked_ms BIGINT NOT NULL, tries BIGINT NOT NULL`,
    ),
    table('checkpoints', sql`generation BIGINT NOT NULL, checkpoint ${text} NOT NULL`),
    table('states', sql`format INT NOT NULL, shape ${text} NOT NULL, generation BIGINT NOT NULL, floor_position ${id}`),
  ];
}

/** Another process made it first, now or before it was cut short. */
const alreadyThere = (error: unknown): boolean =>
  failedWith(error, 'duplicate') ||
  (error instanceof DatabaseError &&
    ([1050, 1061, '42P07', '42710'].includes(error.code ?? '') || /already exists$/.test(error.message)));

async function newestFormat(connection: Connection): Promise<number | undefined> {
  try {
    const { rows } = await query(connection, sql`SELECT MAX(format) AS format FROM lastunit_sync_states`);
    return Number(rows[0]?.format);
  } catch (error) {
    if (failedWith(error, 'missing_table')) return undefined;
    throw error;
  }
}

export const storeOf = (database: Database, plan: Plan): Store => ({
  database,
  plan,
  stampedSinceMs: 0,
  dialect: STORE_DIALECTS[database.dialect.name],
});

/** Creates what is missing. */
export async function prepareStore(store: Store): Promise<void> {
  const { database, dialect, plan } = store;
  const format = await newestFormat(database);
  if (format !== undefined) refuseNewer(format);
  for (const definition of format === undefined ? definitions(dialect) : []) {
    await database.run([definition]).catch((error: unknown) => alreadyThere(error) || Promise.reject(error));
  }
  // Every batch holds a shared lock on this row, so writing it would wait for an applier that has stalled.
  const { rows } = await query(database, sql`SELECT id FROM lastunit_sync_states WHERE id = ${plan.scope}`);
  if (rows.length > 0) return;
  await database.run([
    sql`INSERT INTO lastunit_sync_states (id, format, shape, generation)
      VALUES (${plan.scope}, ${FORMAT}, ${plan.shape}, 0) ${replacing(store, 'id')}`,
  ]);
}
