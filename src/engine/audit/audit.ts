import type { Connection, Row } from '../../db/connection.js';
import { messageOf } from '../../db/failure.js';
import { readPage } from '../../store/queries.js';
import type { Store } from '../../store/store.js';
import { keyColumns, type Tables } from '../../store/tables.js';
import type { Context } from '../context.js';
import type { AuditReport } from '../stock.js';
import { LedgerAudit } from './ledger.js';
import { type Findings, RECORD_AUDITS } from './records.js';
import { Checksums, Differences, type Tally } from './tally.js';

const PROBLEMS_MAX = 100;
/** Pages are short where a row holds a list. */
const PAGE_ROWS = { movements: 500, deductions: 500, returns: 500, journal: 100, other: 2000 };

/**
 * Every table says what it takes to be true of items, deductions and owners, and the tables must cancel out.
 * The first pass keeps only checksums. If any is off, a second pass over the same snapshot names the differences.
 */
export function audit({ pools, store }: Context): Promise<AuditReport> {
  return pools.reads.transaction(async (connection) => {
    const checksums = new Checksums();
    const { counts, problems } = await pass(connection, store, checksums);
    const unbalanced = checksums.unbalanced();
    if (unbalanced.length > 0) {
      const differences = new Differences(new Set(unbalanced.slice(0, PROBLEMS_MAX)));
      await pass(connection, store, differences);
      problems.push(...differences.problems().slice(0, PROBLEMS_MAX - problems.length));
    }
    const { items = 0, movements = 0, deductions = 0 } = counts;
    return { ok: problems.length === 0 && unbalanced.length === 0, items, movements, deductions, problems };
  }, store.dialect.beginSnapshot);
}

async function pass(
  connection: Connection,
  store: Store,
  tally: Tally,
): Promise<{ counts: Partial<Record<keyof Tables, number>>; problems: string[] }> {
  const problems: string[] = [];
  const counts: Partial<Record<keyof Tables, number>> = {};
  const findings: Findings = {
    add: (subject, what, amount) => tally.add(subject, what, amount),
    problem: (text) => void (problems.length < PROBLEMS_MAX && problems.push(text)),
  };
  const scan = async (
    role: keyof Tables,
    visit: (row: Row) => void,
    afterPage?: () => Promise<void>,
  ): Promise<void> => {
    const table = store.tables[role];
    const limit = PAGE_ROWS[role as keyof typeof PAGE_ROWS] ?? PAGE_ROWS.other;
    const keyOf = (row: Row): (string | number)[] =>
      keyColumns(table).map((column, index) => (table.types[index] === 'integer' ? Number : String)(row[column]));
    for (let rows = await readPage(connection, table, [], limit); rows.length > 0; ) {
      for (const row of rows) {
        try {
          visit(row);
        } catch (error) {
          findings.problem(`${table.name} ${JSON.stringify(keyOf(row))} cannot be read: ${messageOf(error)}`);
        }
      }
      counts[role] = (counts[role] ?? 0) + rows.length;
      await afterPage?.();
      rows = await readPage(connection, table, [store.flavor.after(table, keyOf(rows.at(-1) as Row))], limit);
    }
  };

  const ledger = new LedgerAudit(findings);
  await scan(
    'movements',
    (row) => ledger.visit(row),
    () => ledger.checkChanges(connection, store),
  );
  ledger.endItem();
  counts.movements = ledger.movements;
  for (const [role, visit] of Object.entries(RECORD_AUDITS))
    await scan(role as keyof Tables, (row) => visit(row, findings));
  return { counts, problems };
}
