import { query, type Row } from '../../db/connection.js';
import { openDatabase } from '../../db/database.js';
import { DatabaseError, failedWith } from '../../db/failure.js';
import { mysqlOptions } from '../../db/mysql-options.js';
import { type Sql, sql } from '../../db/sql.js';
import { dialectNameOf, printableUrl } from '../../db/url.js';
import { LastunitError } from '../../rules/errors.js';
import { mysql } from '../flavors/mysql.js';
import { TABLE_PREFIX, tablesOf } from '../tables.js';
import { MigrationSteps, openForMigration, type Report } from './migration-steps.js';
import { headScript, headTables, nodeScript, nodeTables, type Shard, serverName, serverStatement } from './spider.js';
import { markBegun, schemaVersion } from './version.js';

const tables = tablesOf(TABLE_PREFIX);

function refuse(problem: string): never {
  throw new LastunitError('invalid_config', problem);
}

function shardsOf(headUrl: string, urls: string[]): Shard[] {
  if (urls.length < 2) refuse('A sharded schema needs --shard twice or more, once for each data node');
  if ([headUrl, ...urls].some((url) => dialectNameOf(url) !== 'mysql')) {
    refuse('The sharded schema is for MariaDB Spider, so --db and each --shard must be mysql:// URLs');
  }
  const shards = urls.map((url) => {
    const { host = '', port = 0, user = '', password = '', database, ssl, socketPath } = mysqlOptions(url);
    if (!database) refuse(`${printableUrl(url)} must name a database`);
    if (ssl || socketPath) refuse(`The head reaches ${printableUrl(url)} by plain TCP, so its URL takes no settings`);
    return { host, port, user, password, database };
  });
  if (new Set(shards.map(({ host }) => host)).size < shards.length) {
    refuse('Each --shard needs a host name of its own, since Spider tells the parts of a commit apart by host');
  }
  return shards;
}

/** What to run on each server, in order. The passwords are left for the reader to fill in. */
export function shardScripts(headUrl: string, urls: string[]): { database: string; statements: string[] }[] {
  const shards = shardsOf(headUrl, urls).map((shard) => ({ ...shard, password: shard.password && 'FILL IN' }));
  return [
    ...urls.map((url) => ({ database: printableUrl(url), statements: nodeScript(tables) })),
    { database: printableUrl(headUrl), statements: headScript(tables, shards) },
  ];
}

async function runOn(url: string, statements: Sql[]): Promise<Row[]> {
  const database = await openDatabase(url);
  try {
    return await database.session(async (connection) => {
      let rows: Row[] = [];
      for (const statement of statements) ({ rows } = await query(connection, statement));
      return rows;
    });
  } catch (error) {
    if (failedWith(error, 'missing_table')) throw error;
    throw error instanceof DatabaseError ? database.unavailable(error) : error;
  } finally {
    await database.close();
  }
}

/** The head looks for a row only on the node that its key points to. */
async function checkEmpty(urls: string[]): Promise<void> {
  for (const url of urls) {
    const items = await runOn(url, [sql`SELECT 1 FROM ${tables.items.id} LIMIT 1`]).catch((error: unknown) =>
      failedWith(error, 'missing_table') ? [] : Promise.reject(error),
    );
    if (items.length > 0) {
      refuse(`${printableUrl(url)} already holds stock. To give existing shards a new head, run its part of --print`);
    }
  }
}

/** Rows never move, so any other list of shards than the first would lose sight of them. */
async function checkHead(headUrl: string, urls: string[], shards: Shard[]): Promise<void> {
  const [xa] = await runOn(headUrl, [sql`SHOW VARIABLES LIKE 'spider_internal_xa'`]);
  if (xa?.Value !== 'ON') {
    refuse(`Start ${printableUrl(headUrl)} with plugin_load_add=ha_spider and spider_internal_xa=1`);
  }
  const partitions = await runOn(headUrl, [
    sql`SELECT partition_comment AS link FROM information_schema.partitions
      WHERE table_schema = DATABASE() AND table_name = ${tables.items.name} ORDER BY partition_ordinal_position`,
  ]);
  if (partitions.length === 0) return checkEmpty(urls);
  const names = partitions.map(({ link }) => /"(.*)"/.exec(String(link))?.[1]);
  if (names.join() !== shards.map(serverName).join()) {
    refuse(
      `${printableUrl(headUrl)} has stock tables that are not on these shards in this order. Rows are never moved`,
    );
  }
}

/** A process that sells sees only the head's settings. */
async function checkDurability(url: string, report: Report): Promise<void> {
  const database = printableUrl(url);
  for (const { warning } of await runOn(url, [mysql.laxDurability as Sql]))
    report(
      { database },
      `On ${database}, ${warning}, so a crash of that node can lose its part of orders that were answered`,
    );
}

async function migrateOn(
  url: string,
  report: Report,
  work: (steps: MigrationSteps) => Promise<unknown>,
): Promise<void> {
  const database = await openForMigration(url);
  try {
    await work(new MigrationSteps(database, { dialect: database.dialect, flavor: mysql, tables }, report));
  } catch (error) {
    throw error instanceof DatabaseError ? database.errorFor(error) : error;
  } finally {
    await database.close();
  }
}

/**
 * Gives the nodes and the head format 2's tables, and is safe to run again. The head is changed last, so its shape
 * vouches for the nodes'. Opening the head then runs the backfills, which must reach all shards.
 */
export async function applyShards(headUrl: string, urls: string[], report: Report): Promise<void> {
  const shards = shardsOf(headUrl, urls);
  await checkHead(headUrl, urls, shards);
  for (const url of urls) {
    await checkDurability(url, report);
    await migrateOn(url, report, (steps) => steps.run((node) => node.run(nodeTables(tables).map(sql.raw))));
  }
  await migrateOn(headUrl, report, (steps) =>
    steps.run(async (head) => {
      await head.run([...shards.map(serverStatement), ...headTables(tables, shards)].map(sql.raw));
      // This refuses a newer schema.
      await schemaVersion(head, steps.store);
      await head.run(markBegun(steps.store));
    }),
  );
  for (const url of [...urls, headUrl]) await migrateOn(url, report, (steps) => steps.reshapeAll());
}
