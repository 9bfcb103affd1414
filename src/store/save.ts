import type { Sql } from '../db/sql.js';
import { eventsOf } from '../rules/events.js';
import type { JournalRecord } from '../rules/fold.js';
import { assertInvariants } from '../rules/invariants.js';
import type { DeductionRecord, OwnedRecord } from '../rules/records.js';
import type { UnitOfWork } from '../rules/unit-of-work.js';
import { balanceCells, balancesOf, onlyBalancesChanged } from './balances.js';
import { changedLookups, outOfOrderLookups } from './finding/lookups.js';
import type { Cells } from './flavors/flavor.js';
import { ledgerCells } from './ledger.js';
import { type CommitId, outboxStatements } from './outbox.js';
import { changeCells, deductionCells, holdCells, itemCells, journalCells, returnCells, stepCells } from './records.js';
import type { Store } from './store.js';
import { type Tables, withoutNullColumns } from './tables.js';

export const ownedCells = ({ sku, owner, quantity, pruned }: OwnedRecord): Cells => [sku, owner, quantity, pruned];
const journalKey = ({ sku, location, serial }: JournalRecord): Cells => [sku, location, serial];

class Writes {
  readonly statements: Sql[] = [];

  constructor(private readonly store: Store) {}

  add(verb: 'insert' | 'claim' | 'update' | 'remove', role: keyof Tables, rows: Cells[]): void {
    if (rows.length === 0) return;
    const { flavor, tables } = this.store;
    const [table, cells] = verb === 'insert' ? withoutNullColumns(tables[role], rows) : [tables[role], rows];
    this.statements.push(...flavor[verb](table, cells));
  }

  /** New rows go in by a plain insert, so that the primary key stops a rival who also found them absent. */
  put<Entry extends { stored: boolean }>(
    role: keyof Tables,
    entries: Iterable<Entry>,
    cells: (entry: Entry) => Cells,
  ): void {
    const [fresh, old]: [Cells[], Cells[]] = [[], []];
    for (const entry of entries) (entry.stored ? old : fresh).push(cells(entry));
    this.add('insert', role, fresh);
    this.add('update', role, old);
  }

  deductions(unit: UnitOfWork): void {
    this.put('owners', unit.changedOwned, ownedCells);
    const [fresh, rewritten]: [Cells[], Cells[]] = [[], []];
    const byState = new Map<string, Cells[]>();
    for (const [deduction, stored] of unit.changedDeductions) {
      const { id, state, changedMs } = deduction;
      if (!stored) fresh.push(deductionCells(deduction));
      else if (changedMs !== unit.nowMs || !onlyStateChanged(deduction, stored))
        rewritten.push(deductionCells(deduction));
      else if (!byState.get(state)?.push([id])) byState.set(state, [[id]]);
    }
    this.add('insert', 'deductions', fresh);
    this.add('update', 'deductions', rewritten);
    const lookups = changedLookups(unit);
    this.add('remove', 'lookups', lookups.removed);
    this.add('insert', 'lookups', lookups.fresh);
    this.add('claim', 'lookups', lookups.added);
    const { flavor, tables } = this.store;
    for (const [state, keys] of byState) {
      this.statements.push(...flavor.set(tables.deductions, keys, { state, changed_ms: unit.nowMs }));
    }
  }

  holds(unit: UnitOfWork): void {
    const [opened, closed]: [Cells[], Cells[]] = [[], []];
    for (const [deduction, stored] of unit.changedDeductions) {
      const same = deduction.state === stored?.state && deduction.details === stored.details;
      if (same && deduction.owner === stored.owner) continue;
      if (deduction.state === 'held') opened.push(...holdCells(deduction));
      if (stored?.state === 'held') closed.push(...holdCells(stored));
    }
    this.add('remove', 'holds', closed);
    this.add('insert', 'holds', opened);
  }
}

/** True after most confirms, cancels and expiries, where one value then serves many rows. Details are never edited in place. */
function onlyStateChanged({ owner, details, lines }: DeductionRecord, stored: DeductionRecord): boolean {
  const sameParts = details === stored.details && owner === stored.owner && !details?.shipLater;
  return sameParts && lines.every(({ returned }, index) => returned === stored.lines[index]?.returned);
}

const isUnchanged = ({ changedItems, changedDeductions, changedOwned, newChanges }: UnitOfWork): boolean =>
  changedItems.size + changedDeductions.size + changedOwned.size + newChanges.length === 0;

/** What stores a unit of work, in two parts. The first may be on its way while the second is made. */
export interface SaveStages {
  /** Updates the items, if only their balances changed. Such rows are there and locked, so it has nothing to wait for. */
  balances: Sql[];
  rest(): Sql[];
}

export const atOnce = ({ balances, rest }: SaveStages): Sql[] => [...balances, ...rest()];

/** Stores what changed in a unit of work, and drops the journal rows that were folded into it. */
export function saveStages(store: Store, unit: UnitOfWork, commit: CommitId, folded: JournalRecord[] = []): SaveStages {
  if (isUnchanged(unit)) return { balances: [], rest: () => [] };
  assertInvariants(unit);
  return uncheckedStages(store, unit, commit, folded);
}

export const saveStatements = (...given: Parameters<typeof saveStages>): Sql[] => atOnce(saveStages(...given));

/** Only a repair calls this itself, since it starts from rows that break the rules. */
export function uncheckedStages(store: Store, unit: UnitOfWork, commit: CommitId, folded: JournalRecord[]): SaveStages {
  const { changedItems } = unit;
  const cells: Cells[] = [];
  for (const [item, before] of changedItems) if (onlyBalancesChanged(item, before)) cells.push(balanceCells(item));
  const onlyBalances = cells.length > 0 && cells.length === changedItems.size;
  return {
    balances: onlyBalances ? store.flavor.update(balancesOf(store.tables.items), cells) : [],
    rest() {
      const writes = new Writes(store);
      if (!onlyBalances) writes.put('items', changedItems.keys(), itemCells);
      writes.deductions(unit);
      writes.holds(unit);
      writes.add('insert', 'returns', unit.newReturns.map(returnCells));
      writes.add('insert', 'steps', unit.newSteps.map(stepCells));
      writes.add('insert', 'changes', unit.newChanges.map(changeCells));
      writes.add('insert', 'movements', ledgerCells(unit.movements));
      writes.add('claim', 'lookups', outOfOrderLookups(unit));
      writes.add('remove', 'journal', folded.map(journalKey));
      return [...writes.statements, ...outboxStatements(store, commit, eventsOf(unit))];
    },
  };
}

/** The cache tier's writes: the deductions, and a journal in place of the items and the ledger. */
export function appendStatements(store: Store, unit: UnitOfWork, commit: CommitId, journal: JournalRecord[]): Sql[] {
  if (isUnchanged(unit)) return [];
  assertInvariants(unit);
  const writes = new Writes(store);
  writes.deductions(unit);
  writes.add('insert', 'journal', journal.map(journalCells));
  // The items have not moved yet: the fold tells of that.
  return [...writes.statements, ...outboxStatements(store, commit, [])];
}
