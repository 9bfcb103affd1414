import { type Connection, query } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import { hasPossibleState } from '../../rules/damage.js';
import { pairKey } from '../../rules/keys.js';
import { LockSet } from '../../rules/lock-set.js';
import type { DeductionRecord } from '../../rules/records.js';
import { isOpen, stillOut } from '../../rules/shared/lifecycle.js';
import { storyView } from '../../rules/views.js';
import { ownLookups } from '../../store/finding/lookups.js';
import { type Loaded, unitOf } from '../../store/load.js';
import { toReadable } from '../../store/queries.js';
import { toReturn, toStep } from '../../store/records.js';
import { ownedCells } from '../../store/save.js';
import { keyOf, pagesOf, readChildren } from '../../store/scan.js';
import type { Store } from '../../store/store.js';
import type { ArchiveRecord } from '../stock.js';
import { keepFindable } from './lookups.js';
import { type PruneRun, STEP_ROWS } from './run.js';

/** A transaction locks the items of about this many lines. */
const STEP_LINES = 1000;

function isPrunable(deduction: DeductionRecord, horizonMs: number): boolean {
  const { state, createdMs, changedMs, lines } = deduction;
  const holdsNothing = state !== 'held' && lines.every(({ held }) => held === 0);
  return Math.max(createdMs, changedMs ?? 0) < horizonMs && holdsNothing && hasPossibleState(deduction);
}

/** Removes the deductions that are over, with all that belongs to them. */
export async function pruneDeductions(run: PruneRun): Promise<void> {
  const { pools, store } = run.context;
  let [due, lines]: [DeductionRecord[], number] = [[], 0];
  for await (const rows of pagesOf(pools.reads, store, store.tables.deductions, 1000)) {
    run.checkStop();
    const old = rows.filter((row) => Number(row.created_ms) < run.horizonMs).flatMap(toReadable);
    if (!run.request.dryRun)
      await keepFindable(
        run,
        old.filter((one) => !isPrunable(one, run.horizonMs)),
      );
    for (const deduction of old.filter((one) => isPrunable(one, run.horizonMs))) {
      due.push(deduction);
      lines += deduction.lines.length;
      if (due.length < STEP_ROWS && lines < STEP_LINES) continue;
      await prune(run, due);
      [due, lines] = [[], 0];
    }
  }
  if (due.length > 0) await prune(run, due);
}

async function prune(run: PruneRun, due: DeductionRecord[]): Promise<void> {
  const { pools, store } = run.context;
  const { flavor, tables } = store;
  if (run.request.dryRun) {
    run.removed.deductions += due.length;
    return;
  }
  run.checkStop();
  await run.archive(() => recordsOf(pools.reads, store, due));
  // A command on a deduction locks its items, and not its row.
  const locks = new LockSet();
  for (const deduction of due) locks.addLines(deduction.lines, isOpen(deduction) ? deduction.owner : null);
  run.removed.deductions += await run.step(locks, async (connection, loaded) => {
    const { rows } = await query(
      connection,
      flavor.select(
        tables.deductions,
        due.map(({ id }) => [id]),
        { mode: 'exclusive' },
      ),
    );
    // One that has changed since it was archived is young again.
    const gone = rows.flatMap(toReadable).filter((deduction) => isPrunable(deduction, run.horizonMs));
    if (gone.length === 0) return 0;
    for (const table of [tables.returns, tables.steps]) {
      const keys = (
        await readChildren(
          connection,
          table,
          gone.map(({ id }) => id),
        )
      ).map((row) => keyOf(table, row));
      if (keys.length > 0) await connection.run(flavor.remove(table, keys));
    }
    const lookups = gone.flatMap(ownLookups);
    await connection.run([
      ...totalsStatements(store, loaded, gone),
      ...(lookups.length > 0 ? flavor.remove(tables.lookups, lookups) : []),
      ...flavor.remove(
        tables.deductions,
        gone.map(({ id }) => [id]),
      ),
    ]);
    return gone.length;
  });
}

async function recordsOf(
  connection: Connection,
  { tables }: Store,
  deductions: DeductionRecord[],
): Promise<ArchiveRecord[]> {
  const ids = deductions.map(({ id }) => id);
  const returns = (await readChildren(connection, tables.returns, ids))
    .map(toReturn)
    .sort((first, second) => first.createdMs - second.createdMs);
  const steps = (await readChildren(connection, tables.steps, ids)).map(toStep);
  return deductions.map((deduction) => {
    const isIts = ({ deductionId }: { deductionId: string }): boolean => deductionId === deduction.id;
    return { type: 'deduction', ...storyView(deduction, returns.filter(isIts), steps.filter(isIts)) };
  });
}

/** Notes in each owner's own row how much of the total has no deduction any more. An erasure takes it with the row. */
function totalsStatements({ flavor, tables }: Store, loaded: Loaded, gone: DeductionRecord[]): Sql[] {
  const { owned } = unitOf(loaded);
  for (const { owner, lines } of gone.filter(isOpen)) {
    for (const line of lines) {
      const total = owner === null ? undefined : owned.get(pairKey(line.sku, owner));
      if (total) total.pruned = (total.pruned ?? 0) + stillOut(line);
    }
  }
  return owned.size > 0 ? flavor.update(tables.owners, [...owned.values()].map(ownedCells)) : [];
}
