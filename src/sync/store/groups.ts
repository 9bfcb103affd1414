import { randomInt } from 'node:crypto';
import type { Connection } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import type { SourceValue } from '../config.js';
import type { Group } from '../events/change.js';
import { rowFromText, rowToText } from '../events/json.js';
import { chunks, forKeys } from './chunks.js';
import { type Store, scanScope } from './store.js';

export interface LockedGroup extends Group {
  /** Rises by one each time that the group is locked. */
  revision: number;
  /** Whether its target row is known to be derived, and so may be deleted. */
  owned: boolean;
  parked: boolean;
}

interface GroupRow {
  id: string;
  group_key: string;
  revision: number;
  owned: number;
  parked: number;
}

const PAGE = 2000;

export const keyToText = (key: SourceValue): string => rowToText({ key });
export const keyFromText = (text: string): SourceValue => rowFromText(text).key ?? null;

/** Locks groups in the order of their ids. A group that is known to exist may be given with a null key. */
export async function lockGroups(
  { dialect }: Store,
  connection: Connection,
  keys: ReadonlyMap<string, SourceValue>,
): Promise<LockedGroup[]> {
  const ids = [...keys.keys()].sort();
  // A random start keeps a revision from recurring after the tables have been dropped.
  const revision = randomInt(2 ** 47);
  const rise = dialect.onDuplicate(sql`revision = lastunit_sync_groups.revision + 1`);
  const statements = [...chunks(ids)].flatMap((chunk) => [
    sql`INSERT INTO lastunit_sync_groups (id, group_key, revision, owned, parked)
      VALUES ${sql.tuples(chunk.map((id) => [id, keyToText(keys.get(id) ?? null), revision, 0, 0]))} ${rise}`,
    sql`SELECT id, group_key, revision, owned, parked FROM lastunit_sync_groups WHERE id IN (${sql.join(chunk)})`,
  ]);
  const rows = (await connection.run(statements)).flatMap((result) => result.rows as unknown as GroupRow[]);
  return rows.map(({ id, group_key, revision, owned, parked }) => ({
    id,
    key: keys.get(id) ?? keyFromText(group_key),
    revision,
    owned: owned === 1,
    parked: parked === 1,
  }));
}

export async function markGroups(
  connection: Connection,
  ids: readonly string[],
  flag: 'owned' | 'parked',
  value: boolean,
): Promise<void> {
  await forKeys(
    connection,
    ids,
    (chunk) => sql`UPDATE lastunit_sync_groups SET ${sql.id(flag)} = ${Number(value)} WHERE id IN (${sql.join(chunk)})`,
  );
}

/** Every group that has ever had a row, a page at a time. */
export async function* scanGroups(store: Store): AsyncGenerator<Group[]> {
  for await (const rows of scanScope<GroupRow>(store, sql`SELECT id, group_key FROM lastunit_sync_groups`, PAGE)) {
    yield rows.map(({ id, group_key }) => ({ id, key: keyFromText(group_key) }));
  }
}
