import { ROW_LENGTH_MAX } from '../../limits.js';
import { tooLarge } from '../../notes/error.js';
import type { Cell, Row } from '../cells.js';
import { styled } from './number-style.js';
import type { Workbook } from './workbook.js';
import { type Attributes, unescaped, xmlParser } from './xml.js';

export function columnOf(address: string): number {
  const letters = /^[A-Z]{1,3}(?![A-Z])/.exec(address)?.[0];
  if (!letters) throw new Error(`a cell has the address ${address}`);
  return [...letters].reduce((column, letter) => column * 26 + letter.charCodeAt(0) - 64, 0) - 1;
}

export async function* rowsOf(
  workbook: Workbook,
  part: string,
  onRead?: (done: number, total: number) => void,
): AsyncGenerator<Row[]> {
  const rows: Row[] = [];
  let row: Row = { line: 0, cells: [] };
  let [column, rowLength, done] = [-1, 0, 0];
  let cell: Attributes = {};
  let isFormula = false;
  const parser = xmlParser({
    open(tag, attributes) {
      if (tag === 'row') {
        const line = Number(attributes.r ?? row.line + 1);
        if (!Number.isInteger(line) || line <= row.line) throw new Error(`row ${attributes.r} is out of order`);
        [row, column, rowLength] = [{ line, cells: [] }, -1, 0];
      } else if (tag === 'c') {
        [cell, isFormula] = [attributes, false];
        column = attributes.r ? columnOf(attributes.r) : column + 1;
        if (column >= 16_384) throw new Error(`row ${row.line} has too many cells`);
      } else if (tag === 'f') isFormula = true;
    },
    close(tag, text) {
      if (tag === 'row') rows.push(row);
      else if (tag === 'c' && text !== '') {
        const value = cellOf(cell, text, workbook);
        row.cells[column] = value;
        rowLength += typeof value === 'string' ? value.length : text.length;
        if (rowLength > ROW_LENGTH_MAX) throw tooLarge('row', ROW_LENGTH_MAX);
      } else if (tag === 'c' && isFormula && cell.t !== 'str') {
        row.cells[column] = { unusable: 'noResult', text };
      }
    },
  });
  for await (const text of workbook.zip.text(part)) {
    parser.write(text);
    yield rows.splice(0);
    done += Buffer.byteLength(text);
    onRead?.(done, workbook.zip.size(part));
  }
  parser.close();
}

function cellOf({ t: type = 'n', s: styleIndex }: Attributes, text: string, { strings, styles }: Workbook): Cell {
  const style = styles[Number(styleIndex ?? 0)];
  if (type === 's') return strings[Number(text)] ?? { unusable: 'errorCell', text: '#REF!' };
  if (type === 'e') return { unusable: 'errorCell', text };
  if (type === 'b') return text === '1' ? 'TRUE' : 'FALSE';
  if (type === 'd' || (type === 'n' && style === 'date')) return { unusable: 'date', text };
  if (type !== 'n' || text.trim() === '') return unescaped(text);
  const exact = Number(text);
  if (!Number.isFinite(exact)) return { unusable: 'errorCell', text };
  // A spreadsheet shows 15 digits, so a formula's 2.9999999999999996 is the 3 that its user sees.
  const number = Number.isInteger(exact) ? exact : Number(exact.toPrecision(15));
  return typeof style === 'object' ? styled(number, style) : number;
}
