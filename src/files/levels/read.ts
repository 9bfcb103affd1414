import { COMMAND_LINES_MAX } from '../../rules/limits.js';
import { AVAILABLE, LEVELS, RESERVED } from '../layouts/common.js';
import { fold } from '../layouts/layout.js';
import { FILE_LINES_MAX } from '../limits.js';
import { note } from '../notes/causes.js';
import { invalidFile, throwIfUnusable } from '../notes/error.js';
import { Findings } from '../notes/tally.js';
import { isBlank, wholeNumberIn } from '../table/cells.js';
import type { Entry } from '../table/entries.js';
import { type Reading, type ReadOptions, readTable, type TableHandler } from '../table/read.js';
import { type FileInput, tooManyLines } from '../table/source.js';
import { type Level, LevelList } from './list.js';
import { type Policies, settle } from './settle.js';
import { Totals } from './totals.js';

export interface LevelOptions extends ReadOptions, Policies {
  /** Set the levels as they stand, even if the file has a `version` column. */
  ignoreVersions?: boolean;
  /** The quantities are to be added, as those of a delivery note are. */
  add?: boolean;
}

export interface Levels {
  reading: Reading;
  findings: Findings;
  list: LevelList;
  /** The rows to import, as indexes of `list`, in the order in which they are written. */
  rows: Uint32Array;
  order: 'file' | 'sku';
  /** Units that were left out because a shop has promised them to somebody. */
  committed: number;
}

/**
 * A larger file is written in the order of its SKUs. Each transaction then fills a few pages of the database's
 * indexes, where rows in any order would change thousands.
 */
const FILE_ORDER_ROWS_MAX = 100_000;

/** Reads and checks a whole file of stock levels. */
export async function readLevels(file: FileInput, options: LevelOptions): Promise<Levels> {
  const findings = new Findings(options.onRemark);
  const list = new LevelList();
  let committed = 0;
  const handler: TableHandler = ({ header, sheet, hasSiblings }) => {
    const isPlaced = options.location || options.sheetsAsLocations || header.locationColumns.length > 0;
    if (options.sheet && sheet && hasSiblings && !isPlaced && header.columns.location === undefined) {
      findings.warn(undefined, note('sheetUnplaced', sheet));
    }
    if (header.shop && header.hidesCommitted && !options.add) {
      findings.warn(undefined, note('committedUnknown', header.shop.name));
    }
    const totals = new Totals();
    return (entry) => {
      const level = levelOf(entry, totals, options, findings);
      if (!level) return;
      if (list.length === FILE_LINES_MAX) throw tooManyLines();
      list.push(level);
      committed += entry.committed;
    };
  };
  const columns =
    options.ignoreVersions || options.add ? { ...options.columns, version: false as const } : options.columns;
  const reading = await readTable(file, LEVELS, { ...options, columns }, findings, handler);
  if (!reading.format) warnOfPromisedUnits(reading, findings);

  // A shop's negative level is what it has oversold. A delivery note lists an item once for each carton.
  const negatives = options.negatives ?? (reading.format && !options.add ? 'zero' : undefined);
  const repeats = options.repeats ?? (options.add ? 'sum' : undefined);
  const byName = await list.sort();
  const dropped = settle(list, byName, { negatives, repeats }, findings);
  // The parts of a file with versions give their commands' ids, so they must never depend on the file's size.
  const order = list.length > FILE_ORDER_ROWS_MAX && !list.hasVersions ? 'sku' : 'file';
  const rows = (order === 'sku' ? byName : byName.map((_, index) => index)).filter((index) => !dropped[index]);
  throwIfUnusable(findings, rows.length);
  if (rows.length === 0) throw invalidFile(note('headerAlone'));
  return { reading, findings, list, rows, order, committed };
}

function warnOfPromisedUnits({ columns, ignored }: Reading, findings: Findings): void {
  if (AVAILABLE.test(fold(columns.quantity ?? ''))) return;
  const [available, reserved] = [AVAILABLE, RESERVED].map((kind) => ignored.find((title) => kind.test(fold(title))));
  if (available) findings.warn(undefined, note('availableIgnored', available));
  else if (reserved) findings.warn(undefined, note('reservedIgnored', reserved));
}

/** The rows, as many to a part as one command takes. */
export function* partsOf({ list, rows }: Levels): Generator<Level[]> {
  for (let start = 0; start < rows.length; start += COMMAND_LINES_MAX) {
    yield Array.from(rows.subarray(start, start + COMMAND_LINES_MAX), (index) => list.at(index));
  }
}

function levelOf(entry: Entry, totals: Totals, options: LevelOptions, findings: Findings): Level | undefined {
  const { line, sku, location, quantity: given, former } = entry;
  const quantity = typeof given === 'number' ? given : Number.NaN;
  const versionCell = entry.cell('version');
  // Only an export has versions, and it has no totals.
  const verdict = isBlank(versionCell) ? totals.judge(sku, location, quantity || 0) : 'item';
  if (verdict === 'total') return void findings.skip(line, note('total'));
  if (typeof given !== 'number') {
    if (given.kind === 'fraction' && options.fractions === 'skip') return void findings.skip(line, given);
    // The row stays in the list, so that the same message can tell if it is also a repeat.
    findings.problem(line, given);
  }
  if (verdict === 'doubtful') findings.warn(line, note('totalKept', sku));

  const read = isBlank(versionCell) ? undefined : wholeNumberIn(versionCell, options.decimalMark);
  const version = typeof read === 'number' && read >= 0 ? read : undefined;
  if (read !== version) findings.problem(line, note('badVersion'));
  return { line, sku, location, quantity: quantity - entry.committed, version, former };
}
