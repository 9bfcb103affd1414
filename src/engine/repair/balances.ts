// The second half of a repair corrects items and owners' totals, in one transaction with the note that the damaged
// deductions are settled. So no difference is ever made up for twice.
import { type Connection, query } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import { fold, type JournalRecord } from '../../rules/fold.js';
import { pairKey } from '../../rules/keys.js';
import { LockSet } from '../../rules/lock-set.js';
import type { ItemRecord } from '../../rules/records.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { wholeJournal } from '../../store/journal.js';
import { unitOf } from '../../store/load.js';
import { itemKeyCells, toJournal } from '../../store/records.js';
import { atOnce, uncheckedStages } from '../../store/save.js';
import type { Store } from '../../store/store.js';
import { type Checkpoint, checkpointStatements } from '../../store/upkeep/checkpoints.js';
import { type LedgerEnd, readLedgerEnds, standsAt } from '../../store/upkeep/ledger-ends.js';
import { FACTS, itemName } from '../audit/facts.js';
import type { Difference } from '../audit/tally.js';
import type { Context } from '../context.js';
import { rewrite } from '../upkeep/rewrite.js';
import type { Corrections } from './corrections.js';
import type { Diagnosis, Suspect } from './diagnosis.js';
import { type ItemPlan, planItem } from './item-plan.js';

const quoted = JSON.stringify;

export interface BalancePlan {
  items: ItemPlan[];
  totals: Difference[];
  suspects: Suspect[];
}

/** Undefined if there is nothing of this kind to do. */
export async function planBalances(
  snapshot: Connection,
  store: Store,
  diagnosis: Diagnosis,
): Promise<BalancePlan | undefined> {
  const items: ItemPlan[] = [];
  for (const itemKey of diagnosis.items) items.push(await planItem(snapshot, store, diagnosis, itemKey));
  const totals = diagnosis.differences.filter(({ fact }) => fact === FACTS.owned);
  const { suspects } = diagnosis;
  return items.length + totals.length + suspects.length > 0 ? { items, totals, suspects } : undefined;
}

/** Whether nothing but whole commands, and no count, has happened to the item since the snapshot. */
function stillApplies({ row, end }: ItemPlan, item: ItemRecord | undefined, endNow: LedgerEnd): boolean {
  if (!row || !item) return !row && !item && endNow.version === end.version;
  if (item.countedVersion !== row.countedVersion || item.prunedVersion !== row.prunedVersion) return false;
  return standsAt(row, end) ? standsAt(item, endNow) : standsAt(item, row) && endNow.version === end.version;
}

/** Changes nothing if an item has moved on in a way that the plan does not allow for. */
export function mendBalances(context: Context, plan: BalancePlan, corrections: Corrections): Promise<void> {
  const { store } = context;
  const { flavor, tables } = store;
  const locks = new LockSet();
  locks.addLines(plan.items.map(({ end }) => end));
  for (const { itemKey: sku, subject: owner } of plan.totals) locks.owned.set(pairKey(sku, owner), [sku, owner]);

  return rewrite(context, locks, async (connection, loaded) => {
    corrections.clear();
    const unit = unitOf(loaded);
    const ends = await readLedgerEnds(connection, store, [...locks.items.values()]);
    const endOf = ({ end }: ItemPlan): LedgerEnd => {
      const found = ends.get(end.key);
      return found && found.version !== end.version ? found : end;
    };
    if (!plan.items.every((one) => stillApplies(one, unit.items.get(one.end.key), endOf(one)))) return;

    const [removals, checkpoints, journals]: [Sql[], Checkpoint[], JournalRecord[][]] = [[], [], []];
    for (const one of plan.items) {
      const { key } = one.end;
      if (one.row?.version === 0 && one.version === 0 && one.issued === 0) {
        removals.push(...flavor.remove(tables.items, [itemKeyCells(one.end)]));
        corrections.change(`${itemName(key)}: removed its placeholder, so the item does not exist`);
        continue;
      }
      const journal = (await query(connection, wholeJournal(store, one.end))).rows.map(toJournal);
      const item = correctItem(unit, one, endOf(one), corrections);
      checkpoints.push({ ...item });
      fold(
        unit,
        item,
        journal.filter(({ serial }) => serial > one.foldedUpTo),
      );
      journals.push(journal);
    }
    for (const total of plan.totals) removals.push(...correctTotal(store, unit, total, corrections));
    for (const suspect of plan.suspects) report(suspect, corrections);
    await connection.run([
      ...corrections.statements(
        store,
        unit.nowMs,
        plan.suspects.map(({ id }) => id),
      ),
      ...removals,
      ...checkpointStatements(store, checkpoints),
      ...atOnce(uncheckedStages(store, unit, context.nextCommitId(unit.nowMs), journals.flat())),
    ]);
  });
}

const figures = ({ available, held, version }: LedgerEnd): string =>
  `${available} available and ${held} held at version ${version}`;

function correctItem(unit: UnitOfWork, plan: ItemPlan, end: LedgerEnd, corrections: Corrections): ItemRecord {
  const item = unit.itemOrNew(plan.end);
  const name = itemName(item.key);
  const said = `its row ${item.stored ? `said ${figures(item)}` : 'was missing'}, and its ledger ${figures(end)}`;
  const held = Math.max(0, end.held + plan.heldDelta);
  const onHand = Math.max(0, end.available + end.held + plan.onHandDelta);

  unit.touch(item);
  // The correction starts where the ledger ends, and takes a version that no reader can have seen.
  item.available = end.available;
  item.held = end.held;
  item.version = Math.max(item.version, end.version, plan.version);
  const cause = { kind: 'repair', ref: corrections.id, deductionId: null, atMs: unit.nowMs } as const;
  unit.move(item, cause, onHand - held - end.available, held - end.held);
  item.heldToShip += plan.heldToShipDelta;
  item.issued = Math.max(item.issued, plan.issued);
  // No count may be taken as of a version in the damaged history.
  item.countedVersion = item.version;
  item.prunedVersion = plan.prunedVersion;

  corrections.change(`${name}: ${said}. It now has ${figures(item)}`);
  const settings = item.stored ? '' : ', and configure its floor and low mark again if it had any';
  corrections.check(
    `${name}: count it${settings}. It should have ${onHand} on hand, unless an adjustment or a count was half written`,
  );
  return item;
}

function correctTotal({ flavor, tables }: Store, unit: UnitOfWork, total: Difference, corrections: Corrections): Sql[] {
  const { subject: owner, itemKey: sku, amount } = total;
  const was = unit.ownedBy(owner, sku);
  const change = `the total of ${itemName(sku)} was ${was}, and is now ${was - amount}, as the deductions say`;
  corrections.change(`owner ${quoted(owner)}: ${change}`, `an owner: ${change}`);
  if (was === amount) return flavor.remove(tables.owners, [[sku, owner]]);
  unit.own(owner, sku, -amount);
  return [];
}

function report({ id, deduction }: Suspect, corrections: Corrections): void {
  const name = `deduction ${quoted(id)}`;
  corrections.change(`${name}: the ledger differed from it, and it is no longer compared with the ledger`);
  corrections.check(
    deduction
      ? `${name}: it was half written, and stands as ${deduction.state}. Cancel it if you have no such order, and repeat any later command that it lacks`
      : `${name}: it is not stored, and now takes no units. Send it again if you have such an order`,
  );
}
