import type { Row } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import { readPage } from '../../store/queries.js';
import { keyOf } from '../../store/scan.js';
import type { Cells, Table } from '../../store/tables.js';
import { type PruneRun, STEP_ROWS } from './run.js';

/**
 * For a table whose first two key columns name a series, such as an item's ledger: the rows of each series up to its
 * first young one. The rest of a long series is not read.
 */
export async function* oldRowsOf(
  run: PruneRun,
  table: Table,
  timeColumn: string,
  conditions: Sql[] = [],
): AsyncGenerator<Row[]> {
  const { pools, store } = run.context;
  for (let after: Cells | undefined; ; ) {
    run.checkStop();
    const rows = await readPage(
      pools.reads,
      table,
      after ? [...conditions, store.flavor.after(table, after)] : conditions,
      STEP_ROWS,
    );
    const ended = new Set<string>();
    const seriesOf = (row: Row): string => keyOf(table, row).slice(0, 2).join('\0');
    const old = rows.filter((row) => {
      if (Number(row[timeColumn]) >= run.horizonMs) ended.add(seriesOf(row));
      return !ended.has(seriesOf(row));
    });
    if (old.length > 0) yield old;
    const last = rows[STEP_ROWS - 1];
    if (!last) return;
    after = keyOf(table, last).slice(0, ended.has(seriesOf(last)) ? 2 : undefined);
  }
}
