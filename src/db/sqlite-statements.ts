import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { exactInteger } from './connection.js';

export type Parameter = string | number | bigint | null | Uint8Array;

export interface Bound {
  text: string;
  values: Parameter[];
}

/** Rows as arrays cost the driver half as much as objects. */
export interface Grid {
  columns: string[];
  rows: unknown[][];
  matched: number;
}

const columnsOf = (statement: StatementSyncInstance): string[] => statement.columns().map(({ name }) => name);

const PLANS_MAX = 200;

/** Runs statements on one synchronous connection, and keeps the recent ones prepared. */
export class Statements {
  private readonly plans = new Map<string, { statement: StatementSyncInstance; columns: string[] }>();

  constructor(private readonly database: DatabaseSyncInstance) {}

  run({ text, values }: Bound): Grid {
    // Some errors roll back by themselves, and on the servers a second rollback is harmless.
    if (text === 'ROLLBACK' && !this.database.isTransaction) return { columns: [], rows: [], matched: 0 };
    let plan = this.plans.get(text);
    if (!plan) {
      const statement = this.database.prepare(text);
      statement.setReadBigInts(true);
      statement.setReturnArrays(true);
      plan = { statement, columns: columnsOf(statement) };
      if (this.plans.size >= PLANS_MAX) this.plans.clear();
      this.plans.set(text, plan);
    }
    const { statement, columns } = plan;
    if (columns.length === 0) return { columns, rows: [], matched: Number(statement.run(...values).changes) };
    const rows = statement.all(...values) as unknown[][];
    for (const row of rows) {
      for (let index = 0; index < row.length; index++) {
        const cell = row[index];
        if (typeof cell === 'bigint') row[index] = exactInteger(cell);
      }
    }
    // What a star stands for changes when its table is altered.
    return { columns: text.includes('*') ? columnsOf(statement) : columns, rows, matched: rows.length };
  }
}
