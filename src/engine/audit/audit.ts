import type { Connection, Row } from '../../db/connection.js';
import { messageOf } from '../../db/failure.js';
import type { DeductionRecord, StepRecord } from '../../rules/records.js';
import { toDeduction, toStep } from '../../store/records.js';
import { keyOf, pagesOf, readChildren } from '../../store/scan.js';
import type { Store } from '../../store/store.js';
import type { Table } from '../../store/tables.js';
import type { Context } from '../context.js';
import type { AuditReport } from '../stock.js';
import { auditDeduction } from './deductions.js';
import { subjectName } from './facts.js';
import { LedgerAudit } from './ledger.js';
import { RECORD_AUDITS } from './records.js';
import { Checksums, Differences, describe, type Findings, type Tally } from './tally.js';

const PROBLEMS_MAX = 100;
/** Pages are short where a row can hold a long list. */
const PAGE_ROWS = { lists: 1000, journal: 100, other: 2000 };

/**
 * Every table says what it takes to be true of items, deductions and owners, and the tables must cancel out.
 * The first pass keeps only checksums. If any is off, a second pass over the same snapshot names the differences.
 */
export function audit({ pools, store }: Context): Promise<AuditReport> {
  return pools.reads.transaction(async (connection) => {
    const checksums = new Checksums();
    const { problems, counts } = await new Pass(connection, store, checksums).run();
    const unbalanced = checksums.unbalanced();
    if (unbalanced.length > 0) {
      const differences = new Differences(new Set(unbalanced.slice(0, PROBLEMS_MAX)));
      await new Pass(connection, store, differences).run();
      problems.push(
        ...differences
          .found()
          .slice(0, PROBLEMS_MAX - problems.length)
          .map(describe),
      );
    }
    return { ok: problems.length === 0 && unbalanced.length === 0, ...counts, problems };
  }, store.dialect.beginSnapshot);
}

const NO_STEPS: StepRecord[] = [];

/** One reading of every table. */
class Pass implements Findings {
  readonly problems: string[] = [];
  readonly counts = { items: 0, movements: 0, deductions: 0 };

  constructor(
    private readonly connection: Connection,
    private readonly store: Store,
    readonly tally: Tally,
  ) {}

  problem(...[kind, subject, text]: Parameters<Findings['problem']>): void {
    this.note(`${subjectName(kind, subject)} ${text}`);
  }

  private note(problem: string): void {
    if (this.problems.length < PROBLEMS_MAX) this.problems.push(problem);
  }

  async run(): Promise<this> {
    const { connection, store } = this;
    await this.readDeductions();
    await this.readLedger();
    for (const role of Object.keys(RECORD_AUDITS) as (keyof typeof RECORD_AUDITS)[]) {
      const limit = role === 'journal' ? PAGE_ROWS.journal : role === 'returns' ? PAGE_ROWS.lists : PAGE_ROWS.other;
      for await (const rows of pagesOf(connection, store, store.tables[role], limit)) {
        this.visit(store.tables[role], rows, (row) => RECORD_AUDITS[role](row, this));
        if (role === 'items') this.counts.items += rows.length;
      }
    }
    return this;
  }

  private visit(table: Table, rows: Row[], visit: (row: Row) => void): void {
    for (const row of rows) {
      try {
        visit(row);
      } catch (error) {
        this.note(`${table.name} ${JSON.stringify(keyOf(table, row))} cannot be read: ${messageOf(error)}`);
      }
    }
  }

  private async readDeductions(): Promise<void> {
    const { connection, store } = this;
    const { deductions, steps } = store.tables;
    for await (const rows of pagesOf(connection, store, deductions, PAGE_ROWS.lists)) {
      this.counts.deductions += rows.length;
      const withSteps = new Map<string, [DeductionRecord, StepRecord[]]>();
      this.visit(deductions, rows, (row) => {
        const deduction = toDeduction(row);
        if (deduction.details?.steps) withSteps.set(deduction.id, [deduction, []]);
        else auditDeduction(deduction, NO_STEPS, this);
      });
      this.visit(steps, await readChildren(connection, steps, [...withSteps.keys()]), (row) => {
        const step = toStep(row);
        if (step.kind !== 'amend' && step.kind !== 'ship') throw new Error('its kind is unknown');
        withSteps.get(step.deductionId)?.[1].push(step);
      });
      for (const [deduction, itsSteps] of withSteps.values()) auditDeduction(deduction, itsSteps, this);
    }
  }

  private async readLedger(): Promise<void> {
    const { connection, store } = this;
    const ledger = new LedgerAudit(this);
    for await (const rows of pagesOf(connection, store, store.tables.movements, PAGE_ROWS.lists)) {
      this.visit(store.tables.movements, rows, (row) => ledger.visit(row));
      await ledger.checkChanges(connection, store);
    }
    ledger.endItem();
    this.counts.movements = ledger.movements;
  }
}
