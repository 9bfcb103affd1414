// The first half of a repair makes each deduction agree with its own returns and hold rows. No stock moves.
import { type Connection, query } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import { isPlaceholder, isPlaceholderDeduction } from '../../rules/damage.js';
import { LockSet } from '../../rules/lock-set.js';
import type { DeductionRecord, ReturnRecord } from '../../rules/records.js';
import { isOpen, stillOut } from '../../rules/shared/lifecycle.js';
import { deductionCells, holdCells, toDeduction } from '../../store/records.js';
import { keyOf, pagesOf } from '../../store/scan.js';
import type { Store } from '../../store/store.js';
import type { Cells } from '../../store/tables.js';
import { FACTS, itemName } from '../audit/facts.js';
import type { Context } from '../context.js';
import { rewrite } from '../upkeep/rewrite.js';
import type { Corrections } from './corrections.js';
import { type Diagnosis, readSuspects, type Suspect } from './diagnosis.js';

const quoted = JSON.stringify;

/** A return is on record only in its own row, so the rows decide what a line has had returned. */
function withReturns(deduction: DeductionRecord, returns: ReturnRecord[]): DeductionRecord {
  const totals = new Map<string, number>();
  for (const { key, quantity } of returns.flatMap(({ lines }) => lines))
    totals.set(key, (totals.get(key) ?? 0) + quantity);
  const lines = deduction.lines.map((stored) => {
    const line = { ...stored, returned: Math.min(stored.quantity, totals.get(stored.key) ?? 0) };
    line.held =
      deduction.state === 'held' ? stillOut(line) : isOpen(deduction) ? Math.min(line.held, stillOut(line)) : 0;
    return line;
  });
  return { ...deduction, lines };
}

export interface RecordPlan {
  suspects: Suspect[];
  placeholders: Diagnosis['placeholders'];
  /** The keys of the hold rows that there are, for each deduction whose hold rows are wrong. */
  holds: Map<string, Cells[]>;
}

/** Undefined if there is nothing of this kind to do. */
export async function planRecords(
  snapshot: Connection,
  store: Store,
  diagnosis: Diagnosis,
): Promise<RecordPlan | undefined> {
  const { differences, placeholders } = diagnosis;
  const holds = new Map(
    differences.flatMap(({ fact, subject }): [string, Cells[]][] => (fact === FACTS.due ? [[subject, []]] : [])),
  );
  for await (const rows of holds.size > 0 ? pagesOf(snapshot, store, store.tables.holds, 2000) : []) {
    for (const row of rows) holds.get(String(row.deduction_id))?.push(keyOf(store.tables.holds, row));
  }
  const suspects = diagnosis.suspects.filter(
    ({ id, deduction, returns }) =>
      holds.has(id) || (deduction ? quoted(withReturns(deduction, returns)) !== quoted(deduction) : returns.length > 0),
  );
  return suspects.length + placeholders.length > 0 ? { suspects, placeholders, holds } : undefined;
}

export function mendRecords(context: Context, plan: RecordPlan, corrections: Corrections): Promise<void> {
  const { store } = context;
  const locks = new LockSet();
  for (const { deduction } of plan.suspects) locks.addLines(deduction?.lines ?? []);
  return rewrite(context, locks, async (connection, { nowMs }) => {
    corrections.clear();
    for (const placeholder of plan.placeholders) await removePlaceholder(connection, store, placeholder, corrections);
    const ids = plan.suspects.map(({ id }) => id);
    const keys = ids.map((id) => [id]);
    if (keys.length > 0)
      await connection.run([store.flavor.select(store.tables.deductions, keys, { mode: 'exclusive' })]);
    const statements = (await readSuspects(connection, store, ids)).flatMap((suspect) => [
      ...returnStatements(store, suspect, corrections),
      ...holdStatements(store, suspect, plan.holds.get(suspect.id), corrections),
    ]);
    await connection.run([...statements, ...corrections.statements(store, nowMs)]);
  });
}

async function removePlaceholder(
  connection: Connection,
  { flavor, tables }: Store,
  [role, key]: RecordPlan['placeholders'][number],
  corrections: Corrections,
): Promise<void> {
  const [row] = (await query(connection, flavor.select(tables[role], [key], { mode: 'exclusive' }))).rows;
  if (!row || !isPlaceholder({ createdMs: Number(row.created_ms) })) return;
  if (role === 'deductions' && !isPlaceholderDeduction(toDeduction(row))) return;
  await connection.run(flavor.remove(tables[role], [key]));
  const what = { deductions: 'deduction', returns: `deduction ${quoted(key[0])}, return`, changes: key[0] }[role];
  corrections.change(`${what} ${quoted(key.at(-1))}: removed its placeholder, so the id can be used`);
}

function returnStatements(
  { flavor, tables }: Store,
  { id, deduction, returns }: Suspect,
  corrections: Corrections,
): Sql[] {
  const name = `deduction ${quoted(id)}`;
  if (!deduction) {
    return returns.flatMap((orphan) => {
      const lines = orphan.lines.map(({ key, quantity }) => `${quantity} of ${itemName(key)}`).join(', ');
      corrections.change(`${name}: removed return ${quoted(orphan.id)} (${lines}), since the deduction is not stored`);
      return flavor.remove(tables.returns, [[id, orphan.id]]);
    });
  }
  const mended = withReturns(deduction, returns);
  if (quoted(mended) === quoted(deduction)) return [];
  for (const [index, { key, returned, held }] of mended.lines.entries()) {
    const was = deduction.lines[index];
    if (was?.returned === returned && was.held === held) continue;
    corrections.change(
      `${name}: ${itemName(key)} had ${was?.returned} returned and ${was?.held} held, and now has ${returned} and ${held}, as its returns say`,
    );
  }
  corrections.check(
    `${name}: a return of it was half written. Compare its returns with yours, and send a missing one again`,
  );
  return flavor.update(tables.deductions, [deductionCells(mended)]);
}

function holdStatements(
  { flavor, tables }: Store,
  { id, deduction }: Suspect,
  found: Cells[] | undefined,
  corrections: Corrections,
): Sql[] {
  if (!found) return [];
  const right = deduction ? holdCells(deduction) : [];
  const old = [...found, ...right];
  const what =
    right.length > 0 ? 'rewrote its hold rows, so that it can expire' : 'removed its hold rows, since it is not held';
  corrections.change(`deduction ${quoted(id)}: ${what}`);
  return [
    ...(old.length > 0 ? flavor.remove(tables.holds, old) : []),
    ...(right.length > 0 ? flavor.insert(tables.holds, right) : []),
  ];
}
