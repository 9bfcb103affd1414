import type { SourceRow } from '../config.js';
import type { TablePlan } from '../plan.js';

function compare(key: readonly string[], a: SourceRow, b: SourceRow): number {
  for (const column of key) {
    const [left, right] = [a[column] as string | Buffer, b[column] as string | Buffer];
    if (left === right) continue;
    const bytes = typeof left === 'object' && typeof right === 'object';
    const order = bytes ? left.compare(right) : Number(left > right) - Number(left < right);
    if (order !== 0) return order;
  }
  return 0;
}

/** Where a row belongs among sorted ones. */
function placeOf(key: readonly string[], sorted: readonly SourceRow[], row: SourceRow): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compare(key, sorted[middle] as SourceRow, row) > 0) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Each change to sorted rows shifts the rest, so past this many between two reads they are sorted anew. */
const CHANGES_IN_PLACE_MAX = 32;

/** A group's rows, by their ids. Once sorted they stay so, since a busy group is derived after every few changes. */
export class GroupRows {
  private readonly sorted = new Map<TablePlan, SourceRow[]>();
  private changes = 0;

  constructor(private readonly rows = new Map<string, SourceRow>()) {}

  get size(): number {
    return this.rows.size;
  }

  ids(): string[] {
    return [...this.rows.keys()];
  }

  /** Without a row, the id leaves the group. */
  set(id: string, row: SourceRow | undefined): void {
    const former = this.rows.get(id);
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
    if (++this.changes === CHANGES_IN_PLACE_MAX) this.sorted.clear();
    for (const [{ idPrefix, key }, sorted] of this.sorted) {
      if (!id.startsWith(idPrefix)) continue;
      if (former) sorted.splice(sorted.indexOf(former), 1);
      if (row) sorted.splice(placeOf(key, sorted, row), 0, row);
    }
  }

  /** A copy that has these rows too. */
  with(others: ReadonlyMap<string, SourceRow>): GroupRows {
    return new GroupRows(new Map([...this.rows, ...others]));
  }

  /** One table's rows in key order, in an array that the caller may change. */
  of(table: TablePlan): SourceRow[] {
    this.changes = 0;
    let sorted = this.sorted.get(table);
    if (!sorted) {
      sorted = [];
      for (const [id, row] of this.rows) if (id.startsWith(table.idPrefix)) sorted.push(row);
      sorted.sort((a, b) => compare(table.key, a, b));
      this.sorted.set(table, sorted);
    }
    return sorted.slice();
  }
}
