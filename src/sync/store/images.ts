import { type Connection, query } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { Change } from '../events/change.js';
import { orderOf } from '../events/order.js';
import { ARRIVAL, type Position } from '../events/position.js';
import { chunks, forKeys } from './chunks.js';
import { inScope, replacing, type Store, scanScope } from './store.js';

/** The newest known state of a source row. A tombstone has no text and no group. */
export interface StoredImage {
  id: string;
  groupId: string | null;
  position: Position;
  text: string | null;
}

export interface Member {
  id: string;
  groupId: string;
  text: string;
}

const GROUP_ID = sql`group_id AS ${sql.id('groupId')}`;
const SELECT = sql`SELECT id, ${GROUP_ID}, at_position AS position, image AS text FROM lastunit_sync_images`;
const PAGE = 2000;

export async function readImages(
  { dialect }: Store,
  connection: Connection,
  ids: readonly string[],
  lock: Sql = sql``,
): Promise<Map<string, StoredImage>> {
  const images = await forKeys<StoredImage>(
    connection,
    ids,
    (chunk) => sql`${SELECT} ${dialect.byPrimaryKey} WHERE id IN (${sql.join(chunk)}) ORDER BY id ${lock}`,
  );
  return new Map(images.map((image) => [image.id, image]));
}

async function write(connection: Connection, changes: readonly Change[], ending: Sql): Promise<void> {
  for (const chunk of chunks(changes, ({ image }) => image?.text.length ?? 0)) {
    const rows = chunk.map(({ id, position, image }) => [id, image?.group?.id ?? null, position, image?.text ?? null]);
    await connection.run([
      sql`INSERT INTO lastunit_sync_images (id, group_id, at_position, image) VALUES ${sql.tuples(rows)} ${ending}`,
    ]);
  }
}

/** A row that was absent could not be locked. If a rival has stored it since, this fails and the batch runs again. */
export const insertImages = (connection: Connection, changes: readonly Change[]): Promise<void> =>
  write(connection, changes, sql``);

export const replaceImages = (store: Store, connection: Connection, changes: readonly Change[]): Promise<void> =>
  write(connection, changes, replacing(store, 'group_id', 'at_position', 'image'));

/** The rows of groups, in pages of whole groups. The rows are counted first, so that a page's size is known. */
export async function* readMembers(
  connection: Connection,
  ids: readonly string[],
): AsyncGenerator<{ groupIds: string[]; members: Member[] }> {
  const among = (chunk: string[]): Sql => sql`FROM lastunit_sync_images WHERE group_id IN (${sql.join(chunk)})`;
  const counts = await forKeys<{ groupId: string; size: number }>(
    connection,
    ids,
    (chunk) => sql`SELECT ${GROUP_ID}, COUNT(*) AS size ${among(chunk)} GROUP BY group_id`,
  );
  const sizes = new Map(counts.map(({ groupId, size }) => [groupId, Number(size)]));
  for (const groupIds of chunks(ids, (id) => sizes.get(id) ?? 0, { lengthMax: PAGE })) {
    const { rows } = await query<Member>(connection, sql`SELECT id, ${GROUP_ID}, image AS text ${among(groupIds)}`);
    yield { groupIds, members: rows };
  }
}

/** Those of the groups that have a row from after a position. */
export async function groupsNewerThan(
  store: Store,
  groupIds: readonly string[],
  position: Position,
): Promise<string[]> {
  const found = await forKeys<{ id: string; position: Position }>(
    store.database,
    groupIds,
    (chunk) => sql`SELECT DISTINCT group_id AS id, at_position AS position FROM lastunit_sync_images
      WHERE group_id IN (${sql.join(chunk)})`,
  );
  return found.filter((row) => orderOf(position, row.position) === 'older').map(({ id }) => id);
}

/** Every image that is not a tombstone, a page at a time. */
export const scanImages = (store: Store): AsyncGenerator<StoredImage[]> =>
  scanScope(store, SELECT, PAGE, sql`image IS NOT NULL`);

export async function newestPosition(store: Store): Promise<Position | undefined> {
  const { rows } = await query<{ newest: Position | null }>(
    store.database,
    sql`SELECT MAX(at_position) AS newest FROM lastunit_sync_images WHERE ${inScope(store)} AND at_position < ${ARRIVAL}`,
  );
  return rows[0]?.newest ?? undefined;
}

/** Below the floor a tombstone guards against nothing. */
export async function pruneTombstones(store: Store, floor: Position): Promise<void> {
  const spent = sql`image IS NULL AND at_position < ${floor}`;
  for await (const rows of scanScope<StoredImage>(store, SELECT, PAGE, spent)) {
    const ids = rows.filter(({ position }) => orderOf(floor, position) === 'newer').map(({ id }) => id);
    await forKeys(
      store.database,
      ids,
      (chunk) => sql`DELETE FROM lastunit_sync_images WHERE id IN (${sql.join(chunk)}) AND ${spent}`,
    );
  }
}
