import type { Remark, RemarkGroup, Severity } from '../../files/notes/tally.js';
import type { ImportReport } from '../../files/plan/report.js';
import type { Reading } from '../../files/table/read.js';
import type { Progress } from '../../files/table/source.js';
import type { Balance, Failure } from '../../rules/results.js';
import type { Role } from '../access.js';
import type { TrafficSecond } from '../metrics/traffic.js';

// The page and these routes ship together, so the shapes here are no part of the public API.

export interface Session {
  role: Role;
}

export interface Figures {
  seconds: readonly TrafficSecond[];
}

export interface Levels {
  /** Oldest first. */
  points: (Balance & { atMs: number })[];
  /** How many movements lie between one point and the next. */
  stride: number;
  /** The last level is known to have lasted until this time. */
  nowMs: number;
}

/** Named after the flags of `lastunit import`, but `delivery` is its `--id`, and NULs part the `location-columns`. */
export const IMPORT_SETTINGS = [
  'add',
  'delivery',
  'encoding',
  'sheet',
  'sheets-as-locations',
  'location',
  'decimal-mark',
  'sku-column',
  'location-column',
  'no-location-column',
  'location-columns',
  'quantity-column',
  'negatives',
  'repeats',
  'fractions',
  'ignore-versions',
  'allow-short',
] as const;

export type ImportSettings = Partial<Record<(typeof IMPORT_SETTINGS)[number], string>>;

/** How many remarks a preview sends when it is asked for them all. */
export const REMARKS_MAX = 100_000;

export interface FileHeader {
  titles: string[];
  reading?: Reading;
}

export type RatedRemark = Remark & { severity: Severity };

/** One line of a preview's answer. The last has the report or the failure. */
export type PreviewLine =
  | { progress: Progress }
  | { header: FileHeader }
  | { remarks: RatedRemark[] }
  | { report: ImportReport; planId?: string }
  | { failure: Failure; problems?: RemarkGroup[] };

export interface ImportStatus {
  isWriting: boolean;
  report: ImportReport;
}
