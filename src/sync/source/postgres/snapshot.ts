import { COMMIT, type Connection, query } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { sql } from '../../../db/sql.js';
import type { Plan } from '../../plan.js';
import { CHUNK_ROWS, type Snapshot } from '../source.js';
import { describeTable, keptColumns } from './catalog.js';
import { asTexts, READING, rowReader, type TextRow } from './values.js';

const FETCH = sql.raw(`FETCH ${CHUNK_ROWS} FROM lastunit_rows`);

async function* chunksOf(connection: Connection, plan: Plan): ReturnType<Snapshot['chunks']> {
  for (const table of plan.tables.values()) {
    const described = await describeTable(connection, table);
    const columns = described ? keptColumns(described) : [];
    const read = await rowReader(connection, columns);
    await connection.run([
      sql`DECLARE lastunit_rows NO SCROLL CURSOR FOR SELECT ${asTexts('t', columns)} FROM ${sql.id(table.name)} t`,
    ]);
    for (;;) {
      const { rows } = await query<TextRow>(connection, FETCH);
      if (rows.length > 0) yield { table, rows: rows.map(read) };
      if (rows.length < CHUNK_ROWS) break;
    }
    await connection.run([sql`CLOSE lastunit_rows`]);
  }
}

/** Reads the tables in one transaction. `adopt` may give it a slot's snapshot, as its first statement. */
export function readTables<Outcome>(
  database: Database,
  plan: Plan,
  adopt: (connection: Connection) => Promise<Snapshot['at']>,
  work: (snapshot: Snapshot) => Promise<Outcome>,
): Promise<Outcome> {
  return database.session(async (connection) => {
    const at = await adopt(connection);
    // A TRUNCATE or a rewrite after the snapshot would show it an empty table, so both wait until it has been read.
    const locks = [...plan.tables.keys()].map((name) => sql`SELECT FROM ${sql.id(name)} LIMIT 0`);
    const results = await connection.run([sql`SELECT ${database.dialect.clockMs} AS ms`, ...READING, ...locks]);
    const atMs = Number(results[0]?.rows[0]?.ms);
    const outcome = await work({ at, atMs, serverId: 0, chunks: () => chunksOf(connection, plan) });
    await connection.run([COMMIT]);
    return outcome;
  });
}
