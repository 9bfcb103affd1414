// A ledger row holds a run of one item's movements, so a batch on a busy item writes few rows.
import { type Connection, query, type Row } from '../db/connection.js';
import { type Sql, sql } from '../db/sql.js';
import { type ItemKey, pairKey } from '../rules/keys.js';
import type { LockSet } from '../rules/lock-set.js';
import type { ItemRecord, MovementRecord } from '../rules/records.js';
import type { Movement, MovementKind } from '../rules/results.js';
import { timeOf } from '../rules/views.js';
import type { Cells } from './flavors/flavor.js';
import { toChange } from './records.js';
import type { Store } from './store.js';

/** Part of the format: readers look this far back for a version. Longer runs would no longer fit in a page. */
const RUN_MOVEMENTS_MAX = 16;

/** The rest is the deduction's id where `ref` is not that, and then the serial where numbers were given out. */
type Entry = [kind: MovementKind, ref: string, availableDelta: number, heldDelta: number, ...rest: (number | string)[]];

export type StoredMovement = Omit<MovementRecord, 'item' | 'orderMs'>;

const hasOwnId = (kind: MovementKind): boolean => kind === 'return' || kind === 'amend' || kind === 'ship';
export const isChange = (kind: MovementKind): boolean =>
  kind === 'adjust' || kind === 'count' || kind === 'configure' || kind === 'repair';

function entryOf(movement: MovementRecord): Entry {
  const { kind, ref, deductionId, serial } = movement;
  const available = movement.availableAfter - movement.availableBefore;
  const held = movement.heldAfter - movement.heldBefore;
  if (!hasOwnId(kind)) return serial === null ? [kind, ref, available, held] : [kind, ref, available, held, serial];
  return [kind, ref, available, held, String(deductionId), ...(serial === null ? [] : [serial])];
}

function runCells(run: MovementRecord[]): Cells {
  const { item, version, atMs, orderMs, availableBefore, heldBefore } = run[0] as MovementRecord;
  const { availableAfter, heldAfter } = run.at(-1) as MovementRecord;
  const entries = JSON.stringify(run.map(entryOf));
  return [
    item.sku,
    item.location,
    version,
    atMs,
    availableBefore,
    heldBefore,
    availableAfter,
    heldAfter,
    entries,
    orderMs,
  ];
}

/** A row's key is its first version, so two transactions cannot both continue an item from the same one. */
export function ledgerCells(movements: MovementRecord[]): Cells[] {
  const runs: MovementRecord[][] = [];
  const open = new Map<ItemRecord, MovementRecord[]>();
  for (const movement of movements) {
    const run = open.get(movement.item);
    if (run && run.length < RUN_MOVEMENTS_MAX && run[0]?.atMs === movement.atMs) run.push(movement);
    else {
      const fresh = [movement];
      runs.push(fresh);
      open.set(movement.item, fresh);
    }
  }
  return runs.map(runCells);
}

export function toMovements(row: Row): StoredMovement[] {
  let [available, held] = [Number(row.available_before), Number(row.held_before)];
  const [atMs, firstVersion] = [Number(row.at_ms), Number(row.version)];
  // The audit reads every movement there is, and indexes are much quicker than destructuring.
  return (JSON.parse(String(row.entries)) as Entry[]).map((entry, index) => {
    const kind = entry[0];
    const ref = entry[1];
    const last = entry.length > 4 ? entry[entry.length - 1] : undefined;
    const availableBefore = available;
    const heldBefore = held;
    available += entry[2];
    held += entry[3];
    const ofItemAlone = isChange(kind) || kind === 'shortfall';
    return {
      kind,
      ref,
      deductionId: ofItemAlone ? null : hasOwnId(kind) ? String(entry[4]) : ref,
      atMs,
      version: firstVersion + index,
      serial: typeof last === 'number' ? last : null,
      availableBefore,
      heldBefore,
      availableAfter: available,
      heldAfter: held,
    };
  });
}

/** The rows that may hold the versions from `first` to `last`. */
function runsOf({ tables }: Store, { sku, location }: ItemKey, first: number, last: number): Sql {
  return sql`SELECT * FROM ${tables.movements.id} WHERE sku = ${sku} AND location = ${location}
    AND version BETWEEN ${first - RUN_MOVEMENTS_MAX + 1} AND ${last}`;
}

/** The movements with versions from `first` to `last`, oldest first. */
export async function readMovements(
  connection: Connection,
  store: Store,
  itemKey: ItemKey,
  [first, last]: [number, number],
): Promise<Movement[]> {
  if (last < first) return [];
  const runs = await query(connection, sql`${runsOf(store, itemKey, first, last)} ORDER BY version`);
  const movements = runs.rows.flatMap(toMovements).filter(({ version }) => version >= first && version <= last);
  return movementViews(
    connection,
    store,
    movements.map((movement) => ({ sku: itemKey.sku, location: itemKey.location, ...movement })),
  );
}

/** Movements as callers see them, with the reasons that their commands gave. */
export async function movementViews(
  connection: Connection,
  store: Store,
  movements: (StoredMovement & Omit<ItemKey, 'key'>)[],
): Promise<Movement[]> {
  const keys = movements.flatMap(({ kind, ref }) => (isChange(kind) ? [[kind, ref]] : []));
  const changes =
    keys.length > 0 ? (await query(connection, store.flavor.select(store.tables.changes, keys))).rows : [];
  const reasons = new Map(changes.map(toChange).map(({ kind, id, reason }) => [pairKey(kind, id), reason]));
  return movements.map(({ sku, location, version, kind, ref, deductionId, atMs, ...balances }) => ({
    sku,
    location,
    version,
    kind,
    ref,
    deductionId,
    reason: reasons.get(pairKey(kind, ref)) ?? null,
    at: timeOf(atMs),
    before: { available: balances.availableBefore, held: balances.heldBefore },
    after: { available: balances.availableAfter, held: balances.heldAfter },
  }));
}

/** What was on hand at each needed version that these locked items have reached, by item and version. */
export async function loadPastOnHand(
  connection: Connection,
  store: Store,
  locks: LockSet,
  items: ItemRecord[],
): Promise<Map<string, number>> {
  const byKey = new Map(items.map((item) => [item.key, item]));
  const past = new Map<string, number>();
  const passed: { key: string; version: number; statement: Sql }[] = [];
  for (const [key, [itemKey, version]] of locks.versions) {
    const item = byKey.get(itemKey.key);
    if (item?.version === version) past.set(key, item.available + item.held);
    else if (item && item.version > version) {
      // The last version that was pruned is known only as the start of the next.
      const sought = version === item.prunedVersion ? version + 1 : version;
      const statement = sql`${runsOf(store, itemKey, sought, sought)} ORDER BY version DESC LIMIT 1`;
      passed.push({ key, version, statement: statement.prepared() });
    }
  }
  const results = passed.length > 0 ? await connection.run(passed.map(({ statement }) => statement)) : [];
  passed.forEach(({ key, version }, index) => {
    for (const movement of results[index]?.rows.flatMap(toMovements) ?? []) {
      if (movement.version === version) past.set(key, movement.availableAfter + movement.heldAfter);
      else if (movement.version === version + 1) past.set(key, movement.availableBefore + movement.heldBefore);
    }
  });
  return past;
}
