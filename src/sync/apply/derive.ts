import type { Row } from '../../db/connection.js';
import { messageOf } from '../../db/failure.js';
import type { SourceRow, SourceValue } from '../config.js';
import type { Plan } from '../plan.js';
import type { GroupRows } from './group-rows.js';

/** Calls the user's `derive`. Rows go in key order, so that the order of their events cannot show in the result. */
export function derive(plan: Plan, key: SourceValue, members: GroupRows): Readonly<Row> | undefined {
  if (members.size === 0) return undefined;
  const tables: Record<string, SourceRow[]> = {};
  for (const table of plan.tables.values()) tables[table.name] = members.of(table);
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
