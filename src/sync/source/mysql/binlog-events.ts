import type {
  AnyBinlogEvent,
  DeleteRowsEvent,
  QueryEvent,
  RotateEvent,
  TableMapEvent,
  UpdateRowsEvent,
  WriteRowsEvent,
  XaPrepareEvent,
} from '@vlasky/zongji';
import type { Row } from '../../../db/connection.js';
import type { RowEvent } from '../../events/change.js';
import type { Captured } from '../../events/debezium.js';
import type { Coordinates } from '../../events/position.js';
import { type Effect, effectOf } from '../../events/statements.js';
import type { TablePlan } from '../../plan.js';
import type { SyncLog } from '../../progress.js';
import type { Checkpoint } from '../../store/state.js';
import { doubtsAt, Gap } from '../source.js';
import type { Charsets } from './charsets.js';
import type { Gtids } from './gtids.js';
import type { LaxFlushes } from './lax-flushes.js';
import { type LoggedRowReader, loggedRowReader } from './logged-rows.js';
import { endOf, OFFSET_RANGE } from './offsets.js';
import { collationsIn, leaveJsonBinary, leaveTextRaw } from './raw-columns.js';
import type { Server } from './server.js';
import { XaTransactions } from './xa.js';

type RowsEvent = (WriteRowsEvent | UpdateRowsEvent | DeleteRowsEvent) & {
  columns_present_bitmap: Buffer;
  columns_present_bitmap2?: Buffer;
};

/** The part of each event that its `size` leaves out, besides a checksum. */
const HEADER_BYTES = 19;

function hasAll(bitmap: Buffer | undefined, count: number): boolean {
  for (let bit = 0; bitmap && bit < count; bit++) if (!((bitmap[bit >> 3] ?? 0) & (1 << (bit & 7)))) return false;
  return true;
}

/** Turns the binlog's events into those of the config's rows, and keeps the last place that reading can resume at. */
export class BinlogEvents {
  private readonly tables = new Map<string, { signature: string; table: TablePlan; read: LoggedRowReader }>();
  private rowsPending = false;
  /** Where the event that is being read starts and ends. */
  private start = 0;
  private end = 0;
  private readonly overheadBytes: number;
  private inTransaction = false;
  /** Until the event that ends the file. A crash leaves none. */
  private isFileOpen = false;
  private readonly xa: XaTransactions;
  /** Tables that the open transaction has written. */
  private readonly written = new Set<TablePlan>();

  constructor(
    private readonly source: Server,
    private readonly generation: number,
    private place: Checkpoint,
    private readonly gtids: Gtids,
    private readonly charsets: Charsets,
    /** How far a run that was cut short may have read. */
    private readBefore: Coordinates | undefined,
    private readonly flushes: LaxFlushes,
    private readonly log: SyncLog,
  ) {
    if (place.gtids !== gtids.initial) this.place = { ...place, gtids: gtids.initial };
    this.end = place.offset;
    this.xa = new XaTransactions(place);
    this.overheadBytes = HEADER_BYTES + (source.settings.get('binlog_checksum') === 'NONE' ? 0 : 4);
  }

  get checkpoint(): Checkpoint {
    return this.xa.resumeAt ?? this.place;
  }

  /** Whether every row that has ever been read lies before the checkpoint. */
  get whole(): boolean {
    return !this.rowsPending && !this.readBefore && !this.xa.resumeAt;
  }

  read(event: AnyBinlogEvent): Captured[] {
    // MariaDB 11.4 gives no position to the events inside a transaction. Counting on from its start keeps their order.
    const length = event.size + this.overheadBytes;
    if (event.nextPosition) this.end = endOf(event.nextPosition, this.end, this.inTransaction);
    else if (this.inTransaction) this.end += length;
    this.start = this.end - length;
    this.gtids.see(event);
    if (this.readBefore?.file === this.place.file && this.end >= this.readBefore.offset) this.readBefore = undefined;
    switch (event.getEventName()) {
      case 'rotate':
        return this.rotate(event as RotateEvent);
      case 'unknown':
        // The client has no name for the event of a clean shutdown, which is the only one with no body.
        if (event.size === 0) this.isFileOpen = false;
        return [];
      case 'format':
        this.isFileOpen = true;
        if ((this.place.fileBegunMs ?? event.timestamp) !== event.timestamp) {
          throw new Gap(`the binlog has been reset: ${this.place.file} is another file than it was`);
        }
        this.place = { ...this.place, fileBegunMs: event.timestamp };
        return [];
      case 'mariadbgtid':
        this.inTransaction = !(event as { standalone?: boolean }).standalone;
        if ((event as { preparedXa?: boolean }).preparedXa) this.xa.begin(this.place);
        return [];
      case 'tablemap':
        this.learn(event as TableMapEvent);
        return [];
      case 'writerows':
      case 'updaterows':
      case 'deleterows':
        return this.xa.hold(this.rowsOf(event as RowsEvent), event.size);
      case 'query':
        return this.query(event as QueryEvent);
      case 'xaprepare':
        if (!(event as XaPrepareEvent).onePhase) this.xa.prepare(event as XaPrepareEvent);
        return this.endTransaction(event);
      case 'xid':
        return this.endTransaction(event);
      default:
        return [];
    }
  }

  /** The server makes one up, with no time, for each file that it begins to send. A real one is its file's last event. */
  private rotate({ binlogName: file, position: offset, timestamp }: RotateEvent): Captured[] {
    const left = this.place.file;
    const crashed = this.isFileOpen && timestamp === 0 && file !== left;
    this.isFileOpen = false;
    if (file !== left || this.place.seeking) this.place = { ...this.place, file, offset, fileBegunMs: undefined };
    if (this.end >= OFFSET_RANGE) this.reach({ file, offset });
    this.end = offset;
    return crashed ? this.afterCrash(left) : [];
  }

  /** The doubts stand at the new file's start, so that only a repair since the crash settles them. */
  private afterCrash(file: string): Captured[] {
    const lax = this.flushes.settingFor(file);
    const tables = [...(lax ? this.source.plan.tables.values() : this.written)];
    const unlogged = lax
      ? `the source crashed, and its binlog may differ from its tables, since it ran with ${lax}`
      : 'the source crashed before a transaction had committed, whose rows it had logged';
    [this.inTransaction, this.rowsPending] = [false, false];
    this.written.clear();
    this.xa.release();
    return doubtsAt(this.generation, this.place, tables, unlogged);
  }

  private endTransaction({ nextPosition }: AnyBinlogEvent): Captured[] {
    this.inTransaction = false;
    this.written.clear();
    const released = this.xa.release();
    // Reading cannot resume past the range of offsets. The file ends here, and the next one gives a place.
    if (nextPosition <= this.place.offset || this.end >= OFFSET_RANGE) return released;
    this.reach({ file: this.place.file, offset: nextPosition });
    return released;
  }

  private reach(at: Coordinates): void {
    this.place = { ...this.place, ...at, gtids: this.gtids.commit(at), prepared: this.xa.xids, seeking: undefined };
    this.rowsPending = false;
  }

  private query(event: QueryEvent): Captured[] {
    const [, ending, xid] = /^XA (COMMIT|ROLLBACK) (\S+)/.exec(event.query) ?? [];
    if (xid) return this.endXa(event, xid, ending === 'COMMIT').concat(this.endTransaction(event));
    if (/^XA START/i.test(event.query)) this.xa.begin(this.place);
    const events = this.xa.hold(this.statement(event), 0);
    if (/^(BEGIN$|XA START|CREATE .*START TRANSACTION$)/is.test(event.query)) this.inTransaction = true;
    const ends = !this.inTransaction || /^(COMMIT|ROLLBACK)$/.test(event.query);
    return ends ? events.concat(this.endTransaction(event)) : events;
  }

  private endXa(event: QueryEvent, xid: string, commits: boolean): Captured[] {
    const ended = this.xa.end(xid);
    if (!ended) {
      const unlogged = 'an XA transaction has ended that was prepared before capture began, and may have written it';
      return this.doubts(this.source.plan.tables.values(), event, unlogged);
    }
    // The target cannot say that no repair came between the phases, since one may still be under way.
    if (ended.passed.size > 0) {
      const fate = commits ? 'a repair before its commit would have undone them' : 'it was rolled back';
      return this.doubts(ended.passed, event, `an XA transaction's rows were too large to hold back, and ${fate}`);
    }
    // Its rows stay locked until now, so no other change to them lies between their two places.
    return commits ? ended.held.map((held, row) => ({ ...held, ...this.placed(held, event, row) })) : [];
  }

  private learn(event: TableMapEvent): void {
    const { tableName } = event;
    const table = [...this.source.plan.tables.values()].find(({ name }) => this.source.sameName(name, tableName));
    if (!table) return;
    // Without names in the event, the client would take today's columns for those of an older row.
    if (!event.columnNames) throw new Gap(`a change to ${tableName} was logged without binlog_row_metadata=FULL`);
    leaveJsonBinary(event);
    const conversions = leaveTextRaw(event, this.charsets);
    const schemas = event.tableMap[event.tableId]?.columnSchemas ?? [];
    const columns = schemas.map(({ COLUMN_NAME, COLUMN_TYPE }) => `${COLUMN_NAME}\0${COLUMN_TYPE}`);
    const signature = `${columns.join('\0')}\0${collationsIn(event)}`;
    if (this.tables.get(tableName)?.signature === signature) return;
    const logged = schemas.map(({ COLUMN_NAME: name, COLUMN_TYPE: type }) => ({ name, type }));
    const catalog = this.source.columns.get(table.name) ?? [];
    const read = loggedRowReader(logged, event.primaryKey ?? [], catalog, conversions);
    this.tables.set(tableName, { signature, table, read });
  }

  private rowsOf(event: RowsEvent): Captured[] {
    const name = event.tableMap[event.tableId]?.tableName ?? '';
    const { table, read } = this.tables.get(name) ?? {};
    if (!table || !read) return [];
    if (
      ![event.columns_present_bitmap, event.columns_present_bitmap2].every((bits) =>
        hasAll(bits, event.numberOfColumns),
      )
    ) {
      throw new Gap(`a change to ${name} was logged without binlog_row_image=FULL`);
    }
    this.written.add(table);
    const kind = event.getEventName();
    return (event.rows as Row[]).flatMap((row, index) => {
      const old = kind === 'updaterows' ? (row.before as Row) : kind === 'deleterows' ? row : undefined;
      const now = kind === 'updaterows' ? (row.after as Row) : kind === 'writerows' ? row : undefined;
      const [before, after] = [old && read(old), now && read(now)];
      return before || after ? this.placed({ table, before, after }, event, index) : [];
    });
  }

  private statement(event: QueryEvent): Captured[] {
    const { query, schema } = event;
    if (query === 'BEGIN') return [];
    const effect = this.undoneBy(query) ?? effectOf(this.source.plan, schema, query, this.source.sameName);
    if (!effect) return [];
    const { tables, unlogged } = effect;
    if (unlogged) return this.doubts(tables, event, unlogged);
    const message =
      'a source table was altered. If the values that derive reads have changed, run sync verify --repair';
    this.log.warn({ tables: tables.map(({ name }) => name) }, message);
    return [];
  }

  /** A plain rollback is logged where its transaction also did something that cannot be undone. */
  private undoneBy(query: string): Effect | undefined {
    if (!/^ROLLBACK\b/i.test(query)) return undefined;
    return { tables: [...this.written], unlogged: 'a transaction was rolled back after its rows were logged' };
  }

  private doubts(tables: Iterable<TablePlan>, event: QueryEvent, unlogged: string): Captured[] {
    return [...tables].map((table) => ({ ...this.placed({ table }, event, 0), unlogged }));
  }

  private placed({ table, before, after }: RowEvent, event: AnyBinlogEvent, row: number): Captured {
    this.rowsPending = true;
    return {
      table,
      before,
      after,
      generation: this.generation,
      file: this.place.file,
      offset: this.start,
      row,
      atMs: event.timestamp,
    };
  }
}
