import type { TableMapEvent } from '@vlasky/zongji';
import type { Charsets, Convert } from './charsets.js';

// Has the binlog client hand over as bytes what it would misread. It is pinned for this.

const [VECTOR, JSON_TYPE, BLOB] = [242, 245, 252];
/** From a table map's start: the event's header, the table's id and two bytes of flags. */
const NAMES_OFFSET = 19 + 6 + 2;
const TWO_BYTES_FOLLOW = 252;

/** The client does not know MySQL 9's VECTOR, and would misread the description of every column after one. */
export function renameVectors(tableMap: Buffer): void {
  // The database's name and the table's each have a length before them and a zero after.
  const afterName = (at: number): number => at + tableMap.readUInt8(at) + 2;
  const at = afterName(afterName(NAMES_OFFSET));
  const [count, first] =
    tableMap[at] === TWO_BYTES_FOLLOW ? [tableMap.readUInt16LE(at + 1), at + 3] : [tableMap.readUInt8(at), at + 1];
  for (let index = first; index < first + count; index++) if (tableMap[index] === VECTOR) tableMap[index] = BLOB;
}

export function leaveJsonBinary({ tableMap, tableId }: TableMapEvent): void {
  for (const column of tableMap[tableId]?.columns ?? []) {
    if (column.type === JSON_TYPE) Object.assign(column, { type: BLOB, charset: null });
  }
}

interface LoggedText {
  _columnCharsetIds?: (number | undefined)[];
  _enumSetValues?: (Buffer[] | undefined)[];
}

export const collationsIn = (event: TableMapEvent): (number | undefined)[] =>
  (event as LoggedText)._columnCharsetIds ?? [];

/** Gives a conversion for each column that the client will now leave with one character for each byte. */
export function leaveTextRaw(event: TableMapEvent, charsets: Charsets): [column: string, convert: Convert][] {
  const [collations, labels = []] = [collationsIn(event), (event as LoggedText)._enumSetValues];
  const { columns = [], columnSchemas = [] } = event.tableMap[event.tableId] ?? {};
  return columns.flatMap((column, index): [string, Convert][] => {
    // The client knows only MySQL's collations, and takes MariaDB's own for UTF-8.
    const charset = column.charset && charsets.nameOf(collations[index] ?? 0);
    if (!charset) return [];
    const convert = charsets.conversionOf(charset);
    column.charset = convert ? 'binary' : charset;
    if (!convert) return [];
    const raw = labels[index]?.map((label) => label.toString('latin1'));
    if (raw) Object.assign(columnSchemas[index] ?? {}, { ENUM_VALUES: raw, SET_VALUES: raw });
    return [[column.name, convert]];
  });
}
