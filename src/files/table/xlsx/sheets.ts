import { HEAD_ROWS_MAX, XLSX_MERGES_MAX } from '../../limits.js';
import { note } from '../../notes/causes.js';
import { invalidFile, tooLarge } from '../../notes/error.js';
import type { Cell, Row } from '../cells.js';
import type { Header, HeaderSearch, Table } from '../header.js';
import { columnOf, rowsOf } from './rows.js';
import { openWorkbook, type Workbook } from './workbook.js';
import { damaged, openZip } from './zip.js';

type Sheet = Workbook['sheets'][number];

export interface SheetOptions {
  /** Of a workbook in which several sheets have a known header. */
  sheet?: string;
  /** Read every such sheet, with its name as the location of the rows that name none. */
  sheetsAsLocations?: boolean;
}

const NAMES_SHOWN_MAX = 50;

const namesOf = (sheets: Sheet[]): string[] => sheets.slice(0, NAMES_SHOWN_MAX).map(({ name }) => name.slice(0, 200));

/** One table for each sheet that is to be read. */
export async function openXlsx(
  chunks: AsyncIterable<Uint8Array>,
  search: HeaderSearch,
  options: SheetOptions,
  onRead: (done: number, total: number) => void,
): Promise<Table[]> {
  const bytes: Uint8Array[] = [];
  for await (const chunk of chunks) bytes.push(chunk);
  try {
    const workbook = await openWorkbook(await openZip(Buffer.concat(bytes)));
    return (await chooseSheets(workbook, search, options)).map(({ sheet, header }) => ({
      header,
      sheet: sheet.name,
      hasSiblings: workbook.sheets.some((other) => other !== sheet && !other.hidden),
      rows: rowsUnder(header, workbook, sheet, onRead),
    }));
  } catch (error) {
    throw damaged(error);
  }
}

async function chooseSheets(
  workbook: Workbook,
  search: HeaderSearch,
  { sheet: name, sheetsAsLocations }: SheetOptions,
): Promise<{ sheet: Sheet; header: Header }[]> {
  const sheets = workbook.sheets.filter((sheet) =>
    name ? sheet.name.toLowerCase() === name.toLowerCase() : !sheet.hidden,
  );
  if (name && sheets.length === 0) throw invalidFile(note('noSuchSheet', name, namesOf(workbook.sheets)));
  const found: { sheet: Sheet; header: Header }[] = [];
  for (const sheet of sheets) {
    const header = await headerIn(rowsOf(workbook, sheet.part), search);
    if (header) found.push({ sheet, header });
  }
  if (found.length > 1 && !sheetsAsLocations) {
    throw invalidFile(note('severalSheets', namesOf(found.map(({ sheet }) => sheet))));
  }
  if (found.length === 0) throw search.failure();
  return found;
}

async function headerIn(batches: AsyncIterable<Row[]>, search: HeaderSearch): Promise<Header | undefined> {
  for await (const rows of batches) {
    for (const row of rows) {
      if (row.line > HEAD_ROWS_MAX) return undefined;
      const header = search.match(row);
      if (header) return header;
    }
  }
  return undefined;
}

async function* rowsUnder(
  header: Header,
  workbook: Workbook,
  sheet: Sheet,
  onRead: (done: number, total: number) => void,
): AsyncGenerator<Row[]> {
  try {
    const { order, location, sku } = header.columns;
    // One cell merged down several rows names the order or the place of each. A quantity is never repeated.
    const lastLines = await mergedDown(workbook, sheet);
    const merges = [order, location, sku].flatMap((column) =>
      column === undefined ? [] : [{ column, lastLine: 0, cell: undefined as Cell | undefined }],
    );
    for await (const batch of rowsOf(workbook, sheet.part, onRead)) {
      const rows = batch.filter(({ line }) => line > header.line);
      for (const { line, cells } of lastLines.size > 0 ? rows : []) {
        for (const merge of merges) {
          if (line <= merge.lastLine) cells[merge.column] = merge.cell;
          else
            Object.assign(merge, {
              lastLine: lastLines.get(`${merge.column}:${line}`) ?? 0,
              cell: cells[merge.column],
            });
        }
      }
      yield rows;
    }
  } catch (error) {
    throw damaged(error);
  }
}

/** The last line of each merged range, by its first cell. They are listed after the rows, so this reads ahead. */
async function mergedDown({ zip }: Workbook, sheet: Sheet): Promise<Map<string, number>> {
  const lastLines = new Map<string, number>();
  let tail = '';
  for await (const text of zip.text(sheet.part)) {
    const ranges = (tail + text).matchAll(/mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)["']/g);
    for (const [, letters = '', first, last] of ranges) lastLines.set(`${columnOf(letters)}:${first}`, Number(last));
    if (lastLines.size > XLSX_MERGES_MAX) throw tooLarge('merges', XLSX_MERGES_MAX);
    tail = (tail + text).slice(-100);
  }
  return lastLines;
}
