import type { TableMapEvent } from '@vlasky/zongji';

// Has the binlog client hand over two types as bytes, since both are logged as a BLOB is. It is pinned for this.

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
