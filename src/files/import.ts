import type { Stock } from '../engine/stock.js';
import { readLevels } from './levels/read.js';
import { type PlanOptions, planImport } from './plan/plan.js';
import type { ImportReport } from './plan/report.js';
import { type WriteOptions, writePlan } from './plan/write.js';
import type { FileInput } from './table/source.js';

export interface ImportOptions extends PlanOptions, WriteOptions {
  /** Report what would change, and write nothing. */
  dryRun?: boolean;
}

/**
 * Sets or adds stock levels from a CSV or XLSX file. If it throws (`invalid_file`, `too_large`, a fault, or the
 * signal's reason), nothing was written. Once writing has begun, whatever stops it is told in the report's `stopped`.
 */
export async function importFile(stock: Stock, file: FileInput, options: ImportOptions = {}): Promise<ImportReport> {
  const plan = await planImport(stock, await readLevels(file, options), options);
  return options.dryRun ? plan.report : writePlan(stock, plan, options);
}
