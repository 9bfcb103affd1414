import type { Row } from '../../db/connection.js';
import type { DeductionRecord } from '../../rules/records.js';
import { backfillLookups } from '../finding/lookups.js';
import { toDeduction } from '../records.js';
import type { Backfill } from './backfill.js';

/** A damaged row is the audit's to report, and the audit cannot run until the upgrade is over. */
function soundDeduction(row: Row): DeductionRecord[] {
  try {
    return Number(row.created_ms) < 0 ? [] : [toDeduction(row)];
  } catch {
    return [];
  }
}

/** Lets `listDeductions` find what format 1 stored. */
export const firstLookups: Backfill = {
  name: 'the index of deductions',
  source: 'deductions',
  list: 'taken_lines',
  async fill(connection, { flavor, tables }, rows) {
    const lookups = backfillLookups(rows.flatMap(soundDeduction));
    if (lookups.length > 0) await connection.run(flavor.claim(tables.lookups, lookups));
  },
};
