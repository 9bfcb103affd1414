import { exactInteger, query, type Row } from '../db/connection.js';
import { DatabaseError } from '../db/failure.js';
import { type Sql, sql, type Value } from '../db/sql.js';
import { invalid } from '../rules/validate.js';
import type { Change, Key, UpdateResult } from './api.js';
import type { Column } from './catalog/catalog.js';
import { assignmentsOf } from './changes.js';
import { type RowKey, resolveKey, rowName, unknownRow } from './keys.js';
import type { Layout } from './layout.js';
import type { Locker } from './locks/locker.js';
import { borrowedScope, type Scope } from './scope.js';
import { LOST, type Tries } from './tries.js';

/** What a table's settings add to its updates. */
export interface Aids {
  locker: Locker | undefined;
  /** Gives a number above `version`. */
  nextVersion(row: string, version: bigint): Promise<bigint>;
}

interface Cycle {
  layout: Layout;
  tries: Tries;
  key: RowKey;
  change: Change<Row>;
  nextVersion(version: bigint): Promise<bigint>;
}

export async function update(
  scope: Scope,
  layout: Layout,
  tries: Tries,
  aids: Aids,
  given: Key,
  change: Change<Row>,
): Promise<UpdateResult<Row>> {
  if (typeof change !== 'function') throw invalid('change', 'must be a function from the row to its new values');
  const key = resolveKey(layout, given);
  const name = rowName(layout.label, key.text);
  const cycle: Cycle = { layout, tries, key, change, nextVersion: (version) => aids.nextVersion(name, version) };
  // A retry in the caller's transaction could read the same old snapshot for ever, so there every guard locks the
  // row. That lock outlives this call, and waiting for another lock while holding it could deadlock.
  if (scope.borrowed) return tries.run(() => runCycle(scope, cycle, true));
  return tries.run(async () => {
    const release = await aids.locker?.(name, tries.deadlineMs);
    if (release === LOST) return LOST;
    try {
      if (layout.version || layout.compared) return await runCycle(scope, cycle, false);
      return await scope.transaction((connection) => runCycle(borrowedScope(connection), cycle, true));
    } finally {
      await release?.();
    }
  });
}

async function runCycle(scope: Scope, cycle: Cycle, locking: boolean): Promise<UpdateResult<Row> | typeof LOST> {
  const { layout, key, tries } = cycle;
  const { table, version, compared, catalog } = layout;
  const found = await read(scope, cycle, locking);
  if (!found) return unknownRow(layout, [key.given]);
  const { row, images } = found;
  const assignments = await scope.aside(() => assignmentsOf(layout, row, cycle.change));
  if (assignments.length === 0) return { ok: true, changed: false, row, retries: tries.retries };

  const conditions = [key.where];
  if (version) {
    const old = row[version.name] as number | bigint | null;
    const next = await cycle.nextVersion(BigInt(old ?? 0));
    assignments.push({ column: version, given: exactInteger(next), stored: next });
    conditions.push(equals(sql.id(version.name), old));
  } else if (compared && !locking) {
    // A rival that left the compared column alone may still have written one of ours.
    const watched = new Set([compared, ...assignments.map(({ column }) => column)]);
    for (const column of watched) conditions.push(equals(catalog.image(column), images.get(column) ?? null));
  }
  const settings = sql.join(assignments.map(({ column, stored }) => sql`${sql.id(column.name)} = ${stored}`));
  const { matched } = await scope.write(sql`UPDATE ${table} SET ${settings} WHERE ${sql.join(conditions, ' AND ')}`);
  if (matched === 0) {
    if (locking) throw new DatabaseError('other', `a trigger or row policy on ${layout.label} stopped the write`);
    return LOST;
  }
  const written = Object.fromEntries(assignments.map(({ column, given }) => [column.name, given]));
  return { ok: true, changed: true, row: { ...row, ...written }, retries: tries.retries };
}

async function read(
  { reader }: Scope,
  { layout: { table, columns, compared, catalog }, key }: Cycle,
  locking: boolean,
): Promise<{ row: Row; images: Map<Column, Value> } | undefined> {
  const imaged = compared && !locking ? columns : [];
  const alias = (index: number): string => `lastunit_image_${index}`;
  const selected = [sql`*`, ...imaged.map((column, index) => sql`${catalog.image(column)} AS ${sql.id(alias(index))}`)];
  const lock = locking ? catalog.lockRows : sql``;
  const [found] = (await query(reader, sql`SELECT ${sql.join(selected)} FROM ${table} WHERE ${key.where} ${lock}`))
    .rows;
  if (!found) return undefined;
  return {
    row: Object.fromEntries(Object.entries(found).filter(([name]) => !/^lastunit_image_\d+$/.test(name))),
    images: new Map(imaged.map((column, index) => [column, found[alias(index)] as Value])),
  };
}

const equals = (expression: Sql, value: Value): Sql =>
  value === null ? sql`${expression} IS NULL` : sql`${expression} = ${value}`;
