import type { ImportReport } from '../files/plan/report.js';
import type { Progress } from '../files/table/source.js';
import type { Balance, Failure } from '../rules/results.js';
import type { TrafficSecond } from './traffic.js';

// The page and these routes ship together, so the shapes here are no part of the public API.

export interface Figures {
  seconds: readonly TrafficSecond[];
}

export interface Levels {
  /** Oldest first. */
  points: (Balance & { atMs: number })[];
  /** How many movements lie between one point and the next. */
  stride: number;
}

/** Named after the flags of `lastunit import`, which its messages mention. */
export const IMPORT_SETTINGS = [
  'encoding',
  'sheet',
  'location',
  'decimal-mark',
  'sku-column',
  'location-column',
  'quantity-column',
  'version-column',
  'ignore-versions',
] as const;

export type ImportSettings = Partial<Record<(typeof IMPORT_SETTINGS)[number], string>>;

/** One line of an import's answer. The last has the report or the failure. */
export type ImportLine = { progress: Progress } | { report: ImportReport } | { failure: Failure };
