import { COMMIT, type Connection, query, type Row } from '../../../db/connection.js';
import { DatabaseError } from '../../../db/failure.js';
import { type Sql, sql, type Value } from '../../../db/sql.js';
import type { SourceRow } from '../../config.js';
import type { Coordinates } from '../../events/position.js';
import type { TablePlan } from '../../plan.js';
import { CHUNK_ROWS, SNAPSHOT_IDLE_MS, type Snapshot } from '../source.js';
import { binlogStatus, hasBinlog, hasGtids, isGalera, type Server, type SourceColumn, texts } from './server.js';
import { rowNormalizer, selecting } from './values.js';

const PRIVILEGE_MISSING = 1227;
/** A process that stalls with the source's writes held loses its lock after this long. */
const LOCK_IDLE_MS = 5000;

const idleFor = (ms: number): Sql => sql`SET wait_timeout = ${ms / 1000}`;

type Place = Coordinates & { gtids?: string | undefined };

async function beginOnMariaDb({ database }: Server, connection: Connection): Promise<Coordinates> {
  const results = await connection.run([...database.dialect.beginSnapshot, sql`SHOW STATUS LIKE 'binlog_snapshot_%'`]);
  const status = new Map(
    texts(results.at(-1)?.rows ?? []).map(([name = '', value = '']) => [name.toLowerCase(), value]),
  );
  return { file: status.get('binlog_snapshot_file') ?? '', offset: Number(status.get('binlog_snapshot_position')) };
}

/** MySQL logs a transaction before it shows it, so the end of the binlog fits a snapshot only while commits are held. */
function beginOnMySql(source: Server, connection: Connection): Promise<Place> {
  const { database, plan } = source;
  return database.session(async (locker) => {
    // A cluster's node cannot catch up with the others under this lock, so waiting for that would never end.
    const atOnce = isGalera(source)
      ? sql`SET wsrep_sync_wait = 0`
      : sql`/*!80014 SET group_replication_consistency = EVENTUAL */`;
    await Promise.all([locker.run([atOnce, idleFor(LOCK_IDLE_MS)]), connection.run([atOnce])]);
    await locker.run([sql`FLUSH TABLES WITH READ LOCK`]).catch((error: unknown) => {
      // Hosted servers allow no global lock.
      if (!(error instanceof DatabaseError) || ![PRIVILEGE_MISSING, 1045].includes(error.code as number)) throw error;
      return locker.run([
        sql`LOCK TABLES ${sql.join([...plan.tables.keys()].map((name) => sql`${sql.id(name)} READ`))}`,
      ]);
    });
    try {
      await connection.run(database.dialect.beginSnapshot);
      const { file, offset, gtids } = await binlogStatus(locker);
      return { file, offset, gtids: hasGtids(source) ? gtids : undefined };
    } finally {
      await locker.run([sql`UNLOCK TABLES`, idleFor(SNAPSHOT_IDLE_MS)]);
    }
  });
}

/** A key column's value in a form that compares in the order that the column sorts in. */
function cursorOf(
  table: TablePlan,
  { name, type }: SourceColumn,
): { column: Sql; select: Sql; bound(value: Value): Sql } {
  const column = sql.id(table.name, name);
  const decimal = /^decimal\(\d+,\d+\)/.exec(type)?.[0];
  return {
    column,
    select: /^(enum|set|bit|float)/.test(type)
      ? sql`${column} + ${sql.raw(type.startsWith('float') ? '0e0' : '0')}`
      : column,
    bound: (value) => (decimal ? sql`CAST(${value} AS ${sql.raw(decimal)})` : sql`${value}`),
  };
}

async function* chunksOf(source: Server, connection: Connection, table: TablePlan): AsyncGenerator<SourceRow[]> {
  const columns = (source.columns.get(table.name) ?? []).filter(({ name }) => table.columns?.includes(name) ?? true);
  const normalize = rowNormalizer(columns);
  const cursors = table.key.map((key) => cursorOf(table, columns.find(({ name }) => name === key) as SourceColumn));
  const alias = (index: number): string => `lastunit_cursor_${index}`;
  const list = [
    ...columns.map(selecting),
    ...cursors.map(({ select }, index) => sql`${select} AS ${sql.id(alias(index))}`),
  ];
  // Spelled out, since MariaDB does not use an index for (a, b) > (x, y).
  const after = (last: Row): Sql =>
    cursors.reduceRight((rest, { column, bound }, index) => {
      const value = bound(last[alias(index)] as Value);
      return sql`(${column} > ${value} OR ${column} = ${value} AND ${rest})`;
    }, sql`FALSE`);
  for (let rest: Sql | undefined = sql`TRUE`; rest; ) {
    const chunk: Sql = sql`SELECT ${sql.join(list)} FROM ${sql.id(table.name)} WHERE ${rest}
      ORDER BY ${sql.join(cursors.map(({ column }) => column))} LIMIT ${CHUNK_ROWS}`;
    const { rows } = await query(connection, chunk);
    if (rows.length > 0) yield rows.map(normalize);
    const last = rows[CHUNK_ROWS - 1];
    rest = last && after(last);
  }
}

/** Lends a snapshot. Writes to the source go on while it is read. */
export function withSnapshot<Outcome>(
  source: Server,
  work: (snapshot: Snapshot) => Promise<Outcome>,
): Promise<Outcome> {
  return source.database.session(async (connection) => {
    let at: Place | undefined;
    if (hasBinlog(source)) at = await (source.isMariaDb ? beginOnMariaDb : beginOnMySql)(source, connection);
    else await connection.run(source.database.dialect.beginSnapshot);
    const { rows: clock } = await query(connection, sql`SELECT ${source.database.dialect.clockMs} AS ms`);
    const outcome = await work({
      at: at && { ...at, server: source.server, snapshotDone: true },
      atMs: Number(clock[0]?.ms),
      serverId: Number(source.settings.get('server_id')),
      async *chunks() {
        for (const table of source.plan.tables.values()) {
          for await (const rows of chunksOf(source, connection, table)) yield { table, rows };
        }
      },
    });
    await connection.run([COMMIT]);
    return outcome;
  });
}
