import { validate } from '../../rules/validate.js';
import type { Layout } from '../layouts/layout.js';
import { FILE_LINES_MAX } from '../limits.js';
import type { Role } from '../notes/causes.js';
import { invalidFile } from '../notes/error.js';
import type { Findings, RemarkListener } from '../notes/tally.js';
import { type DecimalMark, isBlank, nameIn } from './cells.js';
import { openCsv } from './csv.js';
import { type Entry, EntryReader } from './entries.js';
import { type ColumnOptions, type Header, HeaderSearch, type Table } from './header.js';
import { type FileInput, openSource, type Progress, tooManyLines } from './source.js';
import { openXlsx, type SheetOptions } from './xlsx/sheets.js';

export interface ReadOptions extends ColumnOptions, SheetOptions {
  /** Of a CSV file, as `TextDecoder` names it. The default is UTF-8. */
  encoding?: string;
  /** Settles whether `1,000` and `1.000` are a thousand or one. Without it they are errors. */
  decimalMark?: DecimalMark;
  onProgress?: (progress: Progress) => void;
  onRemark?: RemarkListener;
  /** Hears of the file's headers even if the file then fails, so that a user can pick from them. */
  onTitles?: (titles: string[], reading: Reading | undefined) => void;
  signal?: AbortSignal;
}

/** How a file's header was understood. */
export interface Reading {
  /** The shop system whose export this is, if it is a known one. */
  format: string | null;
  /** The header of each column that was read. */
  columns: Partial<Record<Role, string>>;
  locationColumns: string[];
  /** Other headers that were read: a new count, or committed units. */
  alsoRead: string[];
  ignored: string[];
}

/** Gives the function that takes a table's entries. */
export type TableHandler = (table: Table) => (entry: Entry) => void;

/** Hands over each entry of a CSV or XLSX file. */
export async function readTable(
  file: FileInput,
  layout: Layout,
  options: ReadOptions,
  findings: Findings,
  handler: TableHandler,
): Promise<Reading> {
  if (options.location) validate('get', { sku: 'any', location: options.location });
  const search = new HeaderSearch(layout, options);
  const source = await openSource(file, options);
  let reading: Reading | undefined;
  try {
    const onRead = (done: number, total: number): void => options.onProgress?.({ phase: 'read', done, total });
    const tables =
      source.format === 'xlsx'
        ? await openXlsx(source.chunks, search, options, onRead)
        : [await openCsv(source.chunks, search, options.encoding)];
    reading = readingOf((tables[0] as Table).header);
    for (const table of tables) {
      findings.sheet = tables.length > 1 ? table.sheet : undefined;
      const location = options.sheetsAsLocations && table.sheet ? locationOf(table.sheet) : options.location;
      await readRows(
        table,
        new EntryReader(table.header, { ...options, location }, findings, handler(table)),
        findings,
        options.signal,
      );
    }
    findings.sheet = undefined;
    return reading;
  } finally {
    options.onTitles?.(search.nearest?.titles.filter(Boolean) ?? [], reading);
    await source.close();
  }
}

function locationOf(sheet: string): string {
  const name = nameIn(sheet, 'location', sheet.trim());
  if (typeof name !== 'string') throw invalidFile(name);
  return name;
}

async function readRows(table: Table, reader: EntryReader, findings: Findings, signal?: AbortSignal): Promise<void> {
  for await (const rows of table.rows) {
    signal?.throwIfAborted();
    for (const row of rows) {
      if (row.line > FILE_LINES_MAX) throw tooManyLines();
      // Unlike `every`, this does not walk the thousands of empty columns before a far-off note.
      if (isBlank(row.cells[0]) && Object.values(row.cells).every(isBlank)) continue;
      const misalignment = table.misalignment?.(row);
      if (misalignment) findings.problem(row.line, misalignment);
      else reader.read(row);
    }
  }
}

function readingOf({ titles, columns, locationColumns, overrides, committed, available, shop }: Header): Reading {
  const main = [...Object.values(columns), ...locationColumns];
  const others = [overrides.sku, overrides.quantity, ...committed, available];
  return {
    format: shop?.name ?? null,
    columns: Object.fromEntries(Object.entries(columns).map(([role, column]) => [role, titles[column]])),
    locationColumns: titles.filter((_, column) => locationColumns.includes(column)),
    alsoRead: titles.filter((_, column) => others.includes(column) && !main.includes(column)),
    ignored: titles.filter((title, column) => title !== '' && !others.includes(column) && !main.includes(column)),
  };
}
