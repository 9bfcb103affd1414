import type { Note } from '../notes/causes.js';
import type { SkippedRow, Warning } from '../notes/tally.js';
import type { Reading } from '../table/read.js';

export interface Change {
  line: number;
  sku: string;
  location: string;
  /** On hand now, or null for a new item. */
  before: number | null;
  after: number;
}

export interface RefusedRow {
  line: number;
  sku: string;
  location: string;
  code: 'version_mismatch' | 'insufficient_stock' | 'unknown_sku' | (string & {});
  reason: string;
  note: Note;
}

/** Why an import ended part way. In the report's `order`, every row before the one on `line` is applied. */
export interface ImportStop {
  code: string;
  message: string;
  /** True if the stock moved after the check and refused a row; false for a fault or an interruption. */
  refused: boolean;
  line: number;
  sku: string;
  /** The row that the stock refused, where it named one. */
  refusedLine?: number;
  /** With `outcome_unknown`, the rows from `line` to this one are all applied or none is. No later row is. */
  unknownToLine?: number;
  /** How many rows that is. */
  unknownRows?: number;
}

export interface ImportReport extends Reading {
  /** False if a row is refused or the import stopped. */
  ok: boolean;
  dryRun: boolean;
  /** Whether the quantities are added, and not set. */
  add: boolean;
  /** The order in which rows are written and listed. */
  order: 'file' | 'sku';
  /** Rows with an item and a quantity: the sum of `created`, `changed`, `unchanged` and `refused`. */
  rows: number;
  created: number;
  changed: number;
  unchanged: number;
  /** Rows that the stock would refuse. If the check finds any, nothing is written. */
  refused: number;
  skipped: number;
  /** Of the unchanged, the rows that an earlier run under the same id has written. */
  replayed: number;
  /** Units that were left out because a shop has promised them to somebody. */
  committed: number;
  /** How many of the created and changed items were written. */
  applied: number;
  /** This list and the next two hold the first 100 of their kind. */
  changes: Change[];
  refusals: RefusedRow[];
  skippedRows: SkippedRow[];
  /** What deserves a look, totalled by kind. */
  warnings: Warning[];
  stopped: ImportStop | null;
}
