import type { TablePlan } from '../plan.js';
import { type Fields, type Reader, stringifyExact, Unreadable } from './json.js';
import { type Content, eventOfKind, readRow, type TableMessage } from './message.js';
import { binlogPosition, LAST_ROW, type Position, stamped } from './position.js';

/** Maxwell gives a row's time in seconds, and a schema change's in milliseconds. */
const msOf = (ts: unknown): number | undefined => (typeof ts === 'number' ? (ts < 1e11 ? ts * 1000 : ts) : undefined);

/** Maxwell sends a position only with `output_binlog_position`. A transaction's last row has no `xoffset`. */
export function maxwellPosition({ position, xoffset, ts, server_id }: Fields): Position | undefined {
  if (position === undefined || position === null) return undefined;
  const [, file, offset] = (typeof position === 'string' && /^(.{1,512}):(\d+)$/.exec(position)) || [];
  if (file === undefined) throw new Unreadable('its position is not FILE:OFFSET');
  const place = binlogPosition(undefined, { file, offset: Number(offset) }, (xoffset ?? LAST_ROW) as number);
  return stamped(place, { atMs: msOf(ts), server: server_id });
}

export function readMaxwell(message: Fields, type: string): TableMessage {
  const read = (table: TablePlan): Content => {
    if (type === 'table-drop') return { position: maxwellPosition(message), events: [], unlogged: 'it was dropped' };
    if (/^(table-(create|alter)|bootstrap-(start|complete))$/.test(type)) return { events: [] };
    // A JSON column is sent as its value, where Debezium sends its text.
    const readerOf = (column: string): Reader | undefined =>
      table.types.get(column)?.toLowerCase() === 'json' ? stringifyExact : table.readers.get(column);
    const old = message.old ? readRow(table, message.old, readerOf) : undefined;
    const event = eventOfKind(table, type.replace(/^bootstrap-/, ''), readRow(table, message.data, readerOf), old);
    return { position: maxwellPosition(message), events: [event] };
  };
  return { database: message.database, table: message.table, atMs: msOf(message.ts), read };
}
