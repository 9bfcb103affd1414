import type { Row } from '../../db/connection.js';
import { messageOf } from '../../db/failure.js';
import type { SourceRow, SourceValue } from '../config.js';
import type { Plan } from '../plan.js';

/** A group's rows, by their ids. */
export type Members = Map<string, SourceRow>;

function compareBy(key: readonly string[]): (a: SourceRow, b: SourceRow) => number {
  return (a, b) => {
    for (const column of key) {
      const [left, right] = [a[column] as string | Buffer, b[column] as string | Buffer];
      const order =
        typeof left === 'object' && typeof right === 'object'
          ? left.compare(right)
          : left > right
            ? 1
            : left < right
              ? -1
              : 0;
      if (order !== 0) return order;
    }
    return 0;
  };
}

/** Calls the user's `derive`. Rows go in key order, so that the order of their events cannot show in the result. */
export function derive(plan: Plan, key: SourceValue, members: Members): Readonly<Row> | undefined {
  if (members.size === 0) return undefined;
  const tables: Record<string, SourceRow[]> = {};
  for (const table of plan.tables.values()) {
    const rows: SourceRow[] = [];
    for (const [id, row] of members) if (id.startsWith(table.idPrefix)) rows.push(row);
    tables[table.name] = rows.sort(compareBy(table.key));
  }
  let derived: unknown;
  try {
    derived = plan.config.derive(tables, key);
  } catch (error) {
    throw new Error(`derive threw: ${messageOf(error)}`);
  }
  if (!derived) return undefined;
  if (derived instanceof Promise) {
    derived.catch(() => {});
    throw new Error('derive returned a promise. It must be a pure function that returns the columns');
  }
  if (typeof derived !== 'object' || Array.isArray(derived))
    throw new Error('derive must return an object of columns, or nothing');
  return derived as Row;
}
