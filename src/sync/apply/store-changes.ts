import type { SourceRow, SourceValue } from '../config.js';
import type { Change, Image } from '../events/change.js';
import { type Order, orderOf } from '../events/order.js';
import { inGeneration, type Position } from '../events/position.js';
import type { Gathering } from '../store/gathering.js';
import { insertImages, readImages, replaceImages, type StoredImage } from '../store/images.js';
import type { State } from '../store/state.js';
import type { Store } from '../store/store.js';

/** What a batch did to one group. */
export interface Touch {
  /** Null where only the stored group knows it. */
  key: SourceValue;
  /** Rows that joined or changed, and without an image those that left. */
  rows: Map<string, Image | undefined>;
  /** Rows as the events say that they were. */
  formerRows: Map<string, SourceRow>;
}

export type Touches = Map<string, Touch>;

export function touch(touches: Touches, id: string, key: SourceValue): Touch {
  const known = touches.get(id) ?? { key, rows: new Map(), formerRows: new Map() };
  known.key ??= key;
  touches.set(id, known);
  return known;
}

export const belowFloor = (position: Position, { generation, floor }: State): boolean =>
  floor !== null && orderOf(inGeneration(position, generation), floor) === 'older';

type Known = Omit<StoredImage, 'id'>;

function orderAgainst(change: Change, known: Known | undefined, { floor }: State, sinceMs: number): Order {
  const toFloor = floor === null ? 'newer' : orderOf(change.position, floor, sinceMs);
  const toRow = known && orderOf(change.position, known.position, sinceMs);
  if (toFloor === 'newer' || toRow === 'older') return toRow ?? 'newer';
  // A delete is let through to a row from before the floor: a repair that was cut short may not have removed it yet.
  const isSpent = !known || orderOf(floor as Position, known.position) === 'newer';
  return !change.image && toFloor === 'older' && isSpent ? (toRow ?? 'newer') : toFloor;
}

const knownFrom = ({ position, image }: Change): Known => ({
  position,
  text: image?.text ?? null,
  groupId: image?.group?.id ?? null,
});

export interface Stored {
  touches: Touches;
  stored: number;
  /** Ids of the rows that have a change which is neither provably newer nor older than their image. */
  unordered: string[];
}

export function lockImages(
  store: Store,
  connection: Gathering,
  changes: readonly Change[],
): Promise<Map<string, StoredImage>> {
  const ids = [...new Set(changes.map(({ id }) => id))].sort();
  return readImages(store, connection, ids, store.database.dialect.forUpdate);
}

/** Stores the changes that are newer than what is known of their rows. */
export async function storeChanges(
  store: Store,
  connection: Gathering,
  changes: readonly Change[],
  images: ReadonlyMap<string, StoredImage>,
  state: State,
): Promise<Stored> {
  const newest = new Map<string, Change>();
  const unordered: string[] = [];
  for (const given of changes) {
    const position = inGeneration(given.position, state.generation);
    const change = position === given.position ? given : { ...given, position };
    const rival = newest.get(change.id);
    const known = rival ? knownFrom(rival) : images.get(change.id);
    const order = orderAgainst(change, known, state, store.stampedSinceMs);
    if (order === 'newer') newest.set(change.id, change);
    else if (order === 'unknown' && (known?.text ?? null) !== (change.image?.text ?? null)) unordered.push(change.id);
  }

  const touches: Touches = new Map();
  const inserted: Change[] = [];
  const replaced: Change[] = [];
  for (const id of [...newest.keys()].sort()) {
    const change = newest.get(id) as Change;
    const { image, before, position } = change;
    const known = images.get(id);
    const same = known?.text === (image?.text ?? null) && known.groupId === (image?.group?.id ?? null);
    if (same && known.position === position) continue;
    (known ? replaced : inserted).push(change);
    if (same) continue;
    if (known?.groupId) touch(touches, known.groupId, null).rows.set(id, undefined);
    if (image?.group) touch(touches, image.group.id, image.group.key).rows.set(id, image);
    if (before && !known) touch(touches, before.group.id, before.group.key).formerRows.set(id, before.row);
  }
  await insertImages(connection.later, inserted);
  await replaceImages(store, connection.later, replaced);
  return { touches, stored: inserted.length + replaced.length, unordered };
}
