// Works out what a damaged item should have: what its last count found, changed by the adjustments in its ledger and by
// the deductions and returns that are stored. The deductions decide, since they are what callers can look up and repeat.
import type { Connection } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { type ItemKey, pairKey } from '../../rules/keys.js';
import type { ItemRecord } from '../../rules/records.js';
import { isOpen, stillOut } from '../../rules/shared/lifecycle.js';
import { runsOf } from '../../rules/shared/serials.js';
import { type StoredMovement, toMovements } from '../../store/ledger.js';
import { readItems } from '../../store/queries.js';
import { toJournal } from '../../store/records.js';
import { pagesOf } from '../../store/scan.js';
import type { Store } from '../../store/store.js';
import { type Checkpoint, readCheckpoints } from '../../store/upkeep/checkpoints.js';
import { advance, originOf } from '../audit/chain.js';
import { FACTS, type Fact } from '../audit/facts.js';
import type { Diagnosis, Suspect } from './diagnosis.js';

export interface ItemPlan {
  /** The row and the end of the ledger, in the snapshot. */
  row: ItemRecord | undefined;
  end: Checkpoint;
  /** The highest version and unit number that anything has used. */
  version: number;
  issued: number;
  /** The highest unit number in the ledger. The journal's sales up to it are folded already. */
  foldedUpTo: number;
  /** Where its history starts. */
  prunedVersion: number;
  /** What to add to the end of the ledger. */
  onHandDelta: number;
  heldDelta: number;
  /** What to add to the row. */
  heldToShipDelta: number;
}

/** What one deduction did to what is on hand of one item, and when. */
class Effect {
  units = 0;
  firstMs = Number.POSITIVE_INFINITY;
  lastMs = Number.NEGATIVE_INFINITY;

  add(units: number, atMs: number): void {
    this.units += units;
    this.firstMs = Math.min(this.firstMs, atMs);
    this.lastMs = Math.max(this.lastMs, atMs);
  }

  /** A count has found what was really there, whatever went before it. If in doubt, no unit is put on sale. */
  unitsSince(countedMs: number): number {
    if (this.lastMs < countedMs) return 0;
    return this.firstMs < countedMs ? Math.min(0, this.units) : this.units;
  }
}

function recordedEffect({ deduction, returns }: Suspect, { key }: ItemKey): Effect {
  const effect = new Effect();
  const line = deduction?.lines.find((one) => one.key === key);
  let unaccounted = line?.returned ?? 0;
  if (deduction && line) {
    effect.add(-line.returned, deduction.createdMs);
    effect.add(isOpen(deduction) ? line.held - stillOut(line) : 0, deduction.changedMs ?? deduction.createdMs);
  }
  for (const { restock, createdMs, lines, to } of returns) {
    for (const { key: from, sku, quantity, elsewhere = 0 } of restock ? lines : []) {
      if (pairKey(sku, to ?? '') === key) effect.add(elsewhere, createdMs);
      if (from !== key) continue;
      // A half-written return may have let the same units be returned twice.
      const units = Math.min(unaccounted, quantity - elsewhere);
      unaccounted -= units;
      effect.add(units, createdMs);
    }
  }
  return effect;
}

export async function planItem(
  snapshot: Connection,
  store: Store,
  diagnosis: Diagnosis,
  itemKey: ItemKey,
): Promise<ItemPlan> {
  const { key, sku, location } = itemKey;
  const { scope, suspects, differences } = diagnosis;
  const [row] = await readItems(snapshot, store, [itemKey]);
  const start = (await readCheckpoints(snapshot, store, [itemKey])).get(key) ?? originOf(itemKey);
  const compared = suspects.filter(({ id, deduction }) => (deduction ? scope.admits(deduction) : !scope.isSettled(id)));
  // Each starts as what the records say, and the ledger's movements are taken off it.
  const effects = new Map(compared.map((suspect) => [suspect.id, recordedEffect(suspect, itemKey)]));
  const takeOff = (id: string | null, units: number, atMs: number): void => {
    if (id !== null && scope.covers(id, atMs)) effects.get(id)?.add(-units, atMs);
  };

  const end = { ...start };
  let [version, firstVersion, countedMs, jumps] = [start.version, Number.POSITIVE_INFINITY, 0, 0];
  const follow = (movement: StoredMovement): void => {
    const before = movement.availableBefore + movement.heldBefore;
    takeOff(movement.deductionId, movement.availableAfter + movement.heldAfter - before, movement.atMs);
    [firstVersion, version] = [Math.min(firstVersion, movement.version), Math.max(version, movement.version)];
    if (movement.kind === 'count') countedMs = movement.atMs;
    if (movement.version <= start.version) return;
    jumps = movement.kind === 'count' ? 0 : jumps + before - end.available - end.held;
    advance(end, movement);
  };
  const itsRows = [sql`sku = ${sku} AND location = ${location}`];
  for await (const rows of pagesOf(snapshot, store, store.tables.movements, 1000, itsRows)) {
    for (const movement of rows.flatMap(toMovements)) follow(movement);
  }
  for await (const rows of pagesOf(snapshot, store, store.tables.journal, 100, [
    ...itsRows,
    sql`first_serial > ${end.issued}`,
  ])) {
    for (const { sales, atMs } of rows.map(toJournal)) for (const [id, quantity] of sales) takeOff(id, -quantity, atMs);
  }

  const off = (fact: Fact): number => differences.find((one) => one.fact === fact && one.subject === key)?.amount ?? 0;
  const lines = suspects.flatMap(({ deduction }) => deduction?.lines.filter((line) => line.key === key) ?? []);
  const unexplained = [...effects.values()].reduce((sum, effect) => sum + effect.unitsSince(countedMs), 0) - jumps;
  return {
    row,
    end,
    version,
    issued: lines.flatMap(runsOf).reduce((most, [first, count]) => Math.max(most, first + count - 1), end.issued),
    foldedUpTo: end.issued,
    prunedVersion: row?.prunedVersion ?? Math.min(firstVersion - 1, start.version),
    // With no ledger at all, the row is the only witness.
    onHandDelta: version === 0 ? (row?.available ?? 0) + (row?.held ?? 0) : unexplained,
    heldDelta: (row?.held ?? 0) + off(FACTS.heldByLines) - end.held,
    heldToShipDelta: off(FACTS.heldToShip),
  };
}
