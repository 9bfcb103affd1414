import type { Sql } from '../db/sql.js';
import type { JournalRecord } from '../rules/fold.js';
import type { DeductionRecord, OwnedRecord, UnitOfWork } from '../rules/unit-of-work.js';
import type { Cells } from './flavors/flavor.js';
import { ledgerCells } from './ledger.js';
import { changeCells, deductionCells, holdCells, itemCells, journalCells, returnCells } from './records.js';
import type { Store } from './store.js';
import type { Tables } from './tables.js';

const ownedCells = ({ sku, owner, quantity }: OwnedRecord): Cells => [sku, owner, quantity];
const journalKey = ({ sku, location, serial }: JournalRecord): Cells => [sku, location, serial];

class Writes {
  readonly statements: Sql[] = [];

  constructor(private readonly store: Store) {}

  add(verb: 'insert' | 'update' | 'remove', table: keyof Tables, rows: Cells[]): void {
    if (rows.length > 0) this.statements.push(...this.store.flavor[verb](this.store.tables[table], rows));
  }

  /** New rows go in by a plain insert, so that the primary key stops a rival who also found them absent. */
  put<Entry>(
    table: keyof Tables,
    entries: Iterable<Entry>,
    stored: (entry: Entry) => boolean,
    cells: (entry: Entry) => Cells,
  ): void {
    const [fresh, old]: [Cells[], Cells[]] = [[], []];
    for (const entry of entries) (stored(entry) ? old : fresh).push(cells(entry));
    this.add('insert', table, fresh);
    this.add('update', table, old);
  }

  deductions(unit: UnitOfWork): void {
    this.put('owners', unit.changedOwned, (owned) => owned.stored, ownedCells);
    // Only a return changes a deduction's lines. For the rest, one value serves many rows.
    const returned = new Set(unit.newReturns.map(({ deductionId }) => deductionId));
    const whole: DeductionRecord[] = [];
    const byState = new Map<string, Cells[]>();
    for (const deduction of unit.changedDeductions) {
      const { id, state, storedState } = deduction;
      if (storedState === null || returned.has(id)) whole.push(deduction);
      else if (!byState.get(state)?.push([id])) byState.set(state, [[id]]);
    }
    this.put('deductions', whole, (deduction) => deduction.storedState !== null, deductionCells);
    const { flavor, tables } = this.store;
    for (const [state, keys] of byState) this.statements.push(...flavor.set(tables.deductions, keys, 'state', state));
  }
}

/** The statements that store what changed in a unit of work, and drop the journal rows that were folded into it. */
export function saveStatements(store: Store, unit: UnitOfWork, folded: JournalRecord[]): Sql[] {
  const writes = new Writes(store);
  writes.put('items', unit.changedItems, (item) => item.stored, itemCells);
  writes.deductions(unit);
  const [opened, closed]: [Cells[], Cells[]] = [[], []];
  for (const deduction of unit.changedDeductions) {
    const held = deduction.state === 'held';
    if (held !== (deduction.storedState === 'held')) (held ? opened : closed).push(...holdCells(deduction));
  }
  writes.add('insert', 'holds', opened);
  writes.add('remove', 'holds', closed);
  writes.add('insert', 'returns', unit.newReturns.map(returnCells));
  writes.add('insert', 'changes', unit.newChanges.map(changeCells));
  writes.add('insert', 'movements', ledgerCells(unit.movements));
  writes.add('remove', 'journal', folded.map(journalKey));
  return writes.statements;
}

/** The cache tier's writes: the deductions, and a journal in place of the items and the ledger. */
export function appendStatements(store: Store, unit: UnitOfWork, journal: JournalRecord[]): Sql[] {
  const writes = new Writes(store);
  writes.deductions(unit);
  writes.add('insert', 'journal', journal.map(journalCells));
  return writes.statements;
}
