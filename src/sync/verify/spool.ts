import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { query } from '../../db/connection.js';
import { type Database, openDatabase } from '../../db/database.js';
import { type Sql, sql } from '../../db/sql.js';
import type { Change, Group } from '../events/change.js';
import { chunks, forKeys } from '../store/chunks.js';
import { keyFromText, keyToText } from '../store/groups.js';

export interface SpooledRow {
  id: string;
  groupId: string | null;
  text: string;
}

const PAGE_ROWS = 2000;
const PAGE_GROUPS = 200;
const ROWS = sql`SELECT id, group_id AS groupId, image AS text FROM source_rows`;

/**
 * A snapshot of the source in a temporary SQLite file. It can be read by row and by group in bounded memory,
 * whatever the source's indexes and collations are, and after the source's transaction has ended.
 */
export class Spool {
  private constructor(
    private readonly folder: string,
    private readonly database: Database,
  ) {}

  static async open(): Promise<Spool> {
    const folder = await mkdtemp(join(tmpdir(), 'lastunit-verify-'));
    const database = await openDatabase(`sqlite:${join(folder, 'source.db')}`, {
      poolSize: 1,
      onConnect: async (connection) => void (await connection.run([sql`PRAGMA synchronous = OFF`])),
    });
    await database.run([
      sql`CREATE TABLE source_rows (id TEXT PRIMARY KEY, group_id TEXT, image TEXT NOT NULL)`,
      sql`CREATE INDEX source_rows_group ON source_rows (group_id)`,
      sql`CREATE TABLE source_groups (id TEXT PRIMARY KEY, group_key TEXT NOT NULL, target_key TEXT)`,
      sql`CREATE INDEX source_groups_target ON source_groups (target_key)`,
      sql`CREATE TABLE wrong_groups (id TEXT PRIMARY KEY, group_key TEXT NOT NULL)`,
      sql`CREATE TABLE stray_groups (target_key TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, group_key TEXT NOT NULL)`,
    ]);
    return new Spool(folder, database);
  }

  /** `targetKey` spells a group's key as the target's column would. */
  async add(changes: readonly Change[], targetKey: (group: Group) => string | null): Promise<void> {
    const groups = new Map(changes.flatMap(({ image }) => (image?.group ? [[image.group.id, image.group]] : [])));
    await this.insert(
      'source_rows',
      changes.map(({ id, image }) => [id, image?.group?.id ?? null, image?.text ?? null]),
    );
    await this.insert(
      'source_groups',
      [...groups.values()].map((group) => [group.id, keyToText(group.key), targetKey(group)]),
    );
  }

  markWrong(groups: readonly Group[]): Promise<void> {
    return this.insert(
      'wrong_groups',
      groups.map(({ id, key }) => [id, keyToText(key)]),
    );
  }

  forgetStrays(): Promise<unknown> {
    return this.database.run([sql`DELETE FROM stray_groups`]);
  }

  /** Notes rows of the target that the source has no group for, each with the group that its key seems to name. */
  addStrays(strays: readonly [targetKey: string, group: Group][]): Promise<void> {
    return this.insert(
      'stray_groups',
      strays.map(([targetKey, { id, key }]) => [targetKey, id, keyToText(key)]),
    );
  }

  /** Where one of these groups has a stray's key, it is that stray's group. */
  async claimStrays(groups: readonly Group[], targetKey: (group: Group) => string): Promise<void> {
    const rows = groups.map((group) => [targetKey(group), group.id, keyToText(group.key)]);
    await this.database.run([
      sql`UPDATE OR REPLACE stray_groups SET id = column2, group_key = column3
        FROM (VALUES ${sql.tuples(rows)}) WHERE target_key = column1`,
    ]);
  }

  rows(): AsyncGenerator<SpooledRow[]> {
    return this.pages(ROWS, PAGE_ROWS);
  }

  async *groups(table: 'source_groups' | 'stray_groups' | 'wrong_groups'): AsyncGenerator<Group[]> {
    const select = sql`SELECT id, group_key FROM ${sql.id(table)}`;
    for await (const page of this.pages<{ id: string; group_key: string }>(select, PAGE_GROUPS)) {
      yield page.map(({ id, group_key }) => ({ id, key: keyFromText(group_key) }));
    }
  }

  rowsOf(groupIds: readonly string[]): Promise<SpooledRow[]> {
    return forKeys(this.database, groupIds, (chunk) => sql`${ROWS} WHERE group_id IN (${sql.join(chunk)})`);
  }

  /** Those of the items that the source has no row, or no group, for. */
  async lacking<Item>(
    what: 'row' | 'target key',
    items: readonly Item[],
    keyOf: (item: Item) => string,
  ): Promise<Item[]> {
    const [table, column] = what === 'row' ? [sql`source_rows`, sql`id`] : [sql`source_groups`, sql`target_key`];
    const found = await forKeys<{ found: string }>(
      this.database,
      items.map(keyOf),
      (chunk) => sql`SELECT ${column} AS found FROM ${table} WHERE ${column} IN (${sql.join(chunk)})`,
    );
    const keys = new Set(found.map((row) => row.found));
    return items.filter((item) => !keys.has(keyOf(item)));
  }

  async close(): Promise<void> {
    await this.database.close();
    await rm(this.folder, { recursive: true, force: true });
  }

  private async insert(table: string, rows: readonly (string | null)[][]): Promise<void> {
    const statements = [...chunks(rows)].map(
      (chunk) => sql`INSERT OR IGNORE INTO ${sql.id(table)} VALUES ${sql.tuples(chunk)}`,
    );
    await this.database.run(statements);
  }

  private async *pages<Shape extends { id: string }>(select: Sql, size: number): AsyncGenerator<Shape[]> {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const page: Sql = sql`${select} WHERE id > ${after} ORDER BY id LIMIT ${size}`;
      const { rows } = await query<Shape>(this.database, page);
      if (rows.length > 0) yield rows;
      after = rows[size - 1]?.id;
    }
  }
}
