import { type Connection, exactInteger, query, type Row } from '../db/connection.js';
import { DatabaseError } from '../db/failure.js';
import { type Sql, sql, type Value } from '../db/sql.js';
import { invalid } from '../rules/validate.js';
import type { Change, Key, UnknownRow, UpdateResult } from './api.js';
import { assignmentsOf } from './changes.js';
import { type RowKey, resolveKey, rowName, textOf, unknownRow } from './keys.js';
import type { Layout } from './layout.js';
import type { Locker } from './locks/locker.js';
import { readRow } from './read.js';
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
  inCallersTransaction: boolean;
  nextVersion(version: bigint): Promise<bigint>;
  /** What the guard expected of the row in the last try that was lost. */
  lostOn?: string;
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
  const cycle: Cycle = {
    layout,
    tries,
    key,
    change,
    inCallersTransaction: scope.borrowed,
    nextVersion: (version) => aids.nextVersion(name, version),
  };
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
  const found = await readRow(scope.reader, layout, key, { locking, parsesJson: !cycle.inCallersTransaction });
  if (!found) return unknownRow(layout, [key.given]);
  const { row, images } = found;
  const assignments = await scope.aside(() => assignmentsOf(layout, row, cycle.change));
  if (assignments.length === 0) return { ok: true, changed: false, row, retries: tries.retries };

  const expected: [Sql, Value][] = [];
  if (version) {
    const old = images.get(version) as number | bigint | null;
    const next = await cycle.nextVersion(BigInt(old ?? 0));
    assignments.push({ column: version, given: exactInteger(next), stored: next });
    expected.push([sql.id(version.name), old]);
  } else if (compared && !locking) {
    // A rival that left the compared column alone may still have written one of ours.
    const watched = new Set([compared, ...assignments.map(({ column }) => column)]);
    for (const column of watched) expected.push([catalog.image(column), images.get(column) ?? null]);
  }
  const guard = sql.join([key.where, ...expected.map(([expression, value]) => equals(expression, value))], ' AND ');
  const settings = sql.join(assignments.map(({ column, stored }) => sql`${sql.id(column.name)} = ${stored}`));
  const statement = sql`UPDATE ${table} SET ${settings} WHERE ${guard}`;
  const expectation = (): string => textOf(expected.map(([, value]) => value));
  if (cycle.lostOn !== undefined && cycle.lostOn === expectation()) {
    // The last try was lost, yet the row shows no rival. Either a value changed back, or no write can ever pass.
    const failure = await scope.transaction((connection) => writeLocked(connection, cycle, guard, statement));
    if (failure) return failure;
  } else if ((await scope.write(statement)).matched === 0) {
    if (locking) throw stopped(layout);
    cycle.lostOn = expectation();
    return LOST;
  }
  const written = Object.fromEntries(assignments.map(({ column, given }) => [column.name, given]));
  return { ok: true, changed: true, row: { ...row, ...written }, retries: tries.retries };
}

/** Checks the guard under the row's lock, so that a write which then matches nothing is not taken for a lost race. */
async function writeLocked(
  connection: Connection,
  { layout, key }: Cycle,
  guard: Sql,
  statement: Sql,
): Promise<UnknownRow | typeof LOST | undefined> {
  const check = sql`SELECT ${guard} AS holds FROM ${layout.table} WHERE ${key.where} ${layout.catalog.lockRows}`;
  const [found] = (await query(connection, check)).rows;
  if (!found) return unknownRow(layout, [key.given]);
  if (!found.holds) return LOST;
  if ((await query(connection, statement)).matched === 0) throw stopped(layout);
  return undefined;
}

const stopped = ({ label }: Layout): DatabaseError =>
  new DatabaseError('other', `a trigger or row policy on ${label} stopped the write`);

const equals = (expression: Sql, value: Value): Sql =>
  value === null ? sql`${expression} IS NULL` : sql`${expression} = ${value}`;
