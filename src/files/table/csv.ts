import { CsvError, type Options, Parser } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import { HEAD_ROWS_MAX, ROW_LENGTH_MAX } from '../limits.js';
import { note } from '../notes/causes.js';
import { invalidFile } from '../notes/error.js';
import { isBlank, type Row } from './cells.js';
import type { Header, HeaderSearch, Table } from './header.js';

const DELIMITERS = [',', ';', '\t', '|'];
const HEAD_LENGTH = 64 * 1024;
const LINE_END = /\r\n|\r|\n/g;

const dialect = (delimiter: string): Options => ({
  delimiter,
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // An inch mark in a cell that is not quoted, as in: 12" ruler
  relax_quotes: true,
  trim: true,
});

export async function openCsv(
  chunks: AsyncIterable<Uint8Array>,
  search: HeaderSearch,
  encoding = 'utf-8',
): Promise<Table> {
  const texts = decode(chunks, encoding);
  let head = '';
  while (head.length < HEAD_LENGTH) {
    const { value, done } = await texts.next();
    if (done) break;
    head += value;
  }

  // Only whole lines are searched, so that a header is never taken from half of one.
  const lines =
    head.length < HEAD_LENGTH
      ? head
      : head.slice(0, Math.max(head.lastIndexOf('\n'), head.lastIndexOf('\r', head.length - 2)) + 1);
  const [found] = DELIMITERS.flatMap((delimiter) => headerIn(lines, delimiter, search) ?? []).sort(
    (a, b) => a.lastLine - b.lastLine,
  );
  if (!found) throw head.includes('\0') ? undecodable(encoding) : search.failure();
  const { header, delimiter, lastLine } = found;

  // The parser is slow on each row that is not as wide as its first, so it starts under the header.
  async function* body(): AsyncGenerator<string> {
    const lineEnd = [...head.matchAll(LINE_END)][lastLine - 1];
    if (lineEnd) yield head.slice(lineEnd.index + lineEnd[0].length);
    yield* texts;
  }
  return { header, rows: rowsOf(body(), delimiter, lastLine + 1), misalignment: alignmentCheck(header, delimiter) };
}

const undecodable = (encoding: string): Error => invalidFile(note('undecodable', encoding));

async function* decode(chunks: AsyncIterable<Uint8Array>, encoding: string): AsyncGenerator<string> {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_NOT_SUPPORTED') throw invalidFile(note('unknownEncoding', encoding));
    throw code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? undecodable(encoding) : error;
  }
}

const lineEndsIn = (cells: string[]): number =>
  cells.reduce((sum, cell) => sum + (cell.match(LINE_END)?.length ?? 0), 0);

function headerIn(
  head: string,
  delimiter: string,
  search: HeaderSearch,
): { header: Header; delimiter: string; lastLine: number } | undefined {
  let line = 1;
  for (const cells of parse(head, { ...dialect(delimiter), to: HEAD_ROWS_MAX, skip_records_with_error: true })) {
    const header = search.match({ line, cells });
    line += 1 + lineEndsIn(cells);
    if (header) return { header, delimiter, lastLine: line - 1 };
  }
  return undefined;
}

async function* rowsOf(texts: AsyncIterable<string>, delimiter: string, firstLine: number): AsyncGenerator<Row[]> {
  let linesTaken = 0;
  const nextLine = (): number => firstLine + linesTaken + parser.info.empty_lines;
  let rows: Row[] = [];
  let rowLength = 0;
  const parser: Parser = new Parser({ ...dialect(delimiter), skip_empty_lines: true });
  // Taking each record as it is parsed keeps the line count right when the next one fails. The parser's own
  // `on_record` would do that too, but it copies the parser's statistics for each record, which doubles the time.
  parser.push = (cells: string[] | null): boolean => {
    if (!cells) return true;
    rows.push({ line: nextLine(), cells });
    linesTaken += 1 + lineEndsIn(cells);
    return true;
  };
  // Errors are taken from the callbacks.
  parser.on('error', () => {});
  const feed = async (text?: string): Promise<Row[]> => {
    rows = [];
    const lineBefore = nextLine();
    const error = await new Promise((done) => (text === undefined ? parser.end(done) : parser.write(text, done)));
    const line = nextLine();
    rowLength = line > lineBefore ? 0 : rowLength + (text?.length ?? 0);
    if (error) throw error instanceof CsvError ? invalidFile(note('openQuote'), line) : error;
    if (rowLength > ROW_LENGTH_MAX) throw invalidFile(note('endlessRow'), line);
    return rows;
  };
  for await (const text of texts) yield await feed(text);
  yield await feed();
}

/** A delimiter left unquoted in a cell moves the rest of the row, so that 1,000 would be read as 1. */
function alignmentCheck({ titles, columns, locationColumns }: Header, delimiter: string): Table['misalignment'] {
  const at = columns.quantity ?? locationColumns.at(-1) ?? 0;
  let firstWidth: number | undefined;
  return ({ cells }) => {
    firstWidth ??= cells.length;
    // Blank cells past the header are harmless if all rows have them, or if nothing can have slid into the quantity.
    const stray = cells.length > firstWidth && at < titles.length - 1 && !isBlank(cells[titles.length - 1]);
    if (cells.length > titles.length && (stray || !cells.slice(titles.length).every(isBlank))) {
      return note('extraCells', cells.length, titles.length);
    }
    const suspect = delimiter === ',' && (cells.length !== titles.length || !titles[at + 1]);
    const joined = suspect ? `${cells[at]},${cells[at + 1]}` : '';
    return /^\d{1,3},\d{3}(\.\d+)?$/.test(joined) ? note('splitNumber', joined) : undefined;
  };
}
