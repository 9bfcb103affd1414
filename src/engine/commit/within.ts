import { type Borrowed, type Connection, query } from '../../db/connection.js';
import { DatabaseError } from '../../db/failure.js';
import { sql } from '../../db/sql.js';
import type { Command } from '../../rules/commands.js';
import { type Decision, decide, emptySearch, mayYieldToExpiry } from '../../rules/decide.js';
import { LastunitError } from '../../rules/errors.js';
import { type Footprint, LockSet } from '../../rules/lock-set.js';
import type { Cells } from '../../store/flavors/flavor.js';
import { loadJournals } from '../../store/load.js';
import { loadWithin } from '../../store/load-within.js';
import { readDeductions, readOverdue } from '../../store/queries.js';
import { saveStatements } from '../../store/save.js';
import type { Store } from '../../store/store.js';
import type { Context } from '../context.js';
import { foldedUnit, reportShortfalls } from './folded.js';

/**
 * Runs one command in the caller's transaction. Nothing is retried: after a deadlock the server may have rolled the
 * caller's own writes back, and a second try would commit a deduction without its order.
 */
export async function runWithin(context: Context, connection: Borrowed, command: Command): Promise<Decision> {
  const { pools, store } = context;
  let after: Cells | undefined;
  for (let pagesLeft = true; ; ) {
    const search = emptySearch();
    let nowMs: number | undefined;
    const [decision] = await apply(context, connection, [command], (unit, [first]) => {
      if (first && mayYieldToExpiry(unit, command, first, search)) nowMs = unit.nowMs;
    });
    if (nowMs === undefined || !pagesLeft) return decision as Decision;
    // The caller's snapshot may be too old to show the holds. The caller has their item, so only it can release them.
    const page = await readOverdue(store.flavor.oneWriter ? connection : pools.reads, store, { nowMs, search, after });
    if (page.deductionIds.length === 0) return decision as Decision;
    await apply(
      context,
      connection,
      page.deductionIds.map((deductionId) => ({ type: 'expire', deductionId })),
    );
    [after, pagesLeft] = [page.after, page.after !== undefined];
  }
}

async function apply(
  context: Context,
  connection: Borrowed,
  commands: Command[],
  inspect?: (unit: ReturnType<typeof foldedUnit>, decisions: Decision[]) => void,
): Promise<Decision[]> {
  const { pools, store } = context;
  const footprints = await glance(context, connection, commands);
  // Each start locks more and keeps its locks: first what the glance missed, then an owner's totals.
  for (let starts = 0; starts < 3; starts++) {
    const locks = new LockSet();
    for (const command of commands) locks.add(command, footprints.get(command));
    const loaded = await loadWithin(connection, store.flavor.oneWriter ? withoutPlaceholders(store) : store, locks);
    if (loaded.items.some(({ epoch }) => epoch !== null)) await refuseFrozenSnapshot(context, connection);
    // The locks keep the journal still, and another connection sees all of it whatever the caller's snapshot.
    const journals = await loadJournals(pools.reads, store, loaded);
    const unit = foldedUnit(loaded, journals);
    const unmet = commands.filter((command) => {
      const footprint = locks.unmetBy(unit, command);
      return footprint && footprints.set(command, footprint);
    });
    if (unmet.length > 0) continue;
    const decisions = commands.map((command) => decide(unit, command));
    inspect?.(unit, decisions);
    await connection.write(saveStatements(store, unit, [...journals.values()].flat()));
    reportShortfalls(context, unit);
    return decisions;
  }
  throw new DatabaseError('other', 'a deduction names an item that is missing');
}

/** With one writer, the write lock is claim enough, and the caller could commit a placeholder between two steps. */
function withoutPlaceholders(store: Store): Store {
  return { ...store, flavor: { ...store.flavor, claim: (table) => [sql`DELETE FROM ${table.id} WHERE 0`] } };
}

/** A deduction's items never change, so even an old snapshot tells which to lock before the deduction itself. */
async function glance(
  { store }: Context,
  connection: Connection,
  commands: Command[],
): Promise<Map<Command, Footprint>> {
  const byId = new Map<string, Command>();
  for (const command of commands)
    if ('deductionId' in command && command.type !== 'deduct') byId.set(command.deductionId, command);
  const deductions = byId.size > 0 ? await readDeductions(connection, store, [...byId.keys()]) : [];
  return new Map(deductions.map((deduction) => [byId.get(deduction.id) as Command, deduction]));
}

async function refuseFrozenSnapshot({ store }: Context, connection: Connection): Promise<void> {
  const { frozenSnapshot } = store.flavor;
  if (!frozenSnapshot || (await query(connection, frozenSnapshot)).rows.length === 0) return;
  throw new LastunitError(
    'transaction_aborted',
    'An item is being sold through the cache tier, and this isolation level cannot see those sales. ' +
      'Roll the transaction back, and run it at READ COMMITTED',
  );
}
