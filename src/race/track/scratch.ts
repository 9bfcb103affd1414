import { query, type Row } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { messageOf } from '../../db/failure.js';
import { sql } from '../../db/sql.js';
import { tableNames } from '../../store/tables.js';
import { readRow } from '../contenders/unsafe.js';
import { enginePrefixOf, KEYS, openScratchEngine, type ScratchTable, type Track, tableOf } from './track.js';

/** What a scheme sells from, seen from outside the workers. */
export interface Shelf {
  /** Adds an item, and gives its id. */
  stock(units: number): Promise<number>;
  left(id: number): Promise<number>;
  close(): Promise<void>;
}

const LONG_AGO = '2001-01-01 09:00:00';

/** The tables that a race makes, and drops again. */
export class Scratch {
  private lastId = 0;

  constructor(
    private readonly database: Database,
    private readonly track: Track,
  ) {}

  async create(): Promise<void> {
    const guards = sql`version BIGINT NOT NULL, update_time TIMESTAMP(0) NULL`;
    const columns = {
      coupon: sql`id INTEGER PRIMARY KEY, stock BIGINT NOT NULL, ${guards}`,
      route: sql`route_no INTEGER PRIMARY KEY, route_times VARCHAR(100) NOT NULL, ${guards}`,
      sale: sql`id VARCHAR(36) PRIMARY KEY, coupon_id INTEGER NOT NULL, quantity INTEGER NOT NULL`,
    };
    for (const [table, list] of Object.entries(columns)) {
      await query(this.database, sql`CREATE TABLE ${tableOf(this.track, table as ScratchTable)} (${list})`);
    }
  }

  async add(table: 'coupon' | 'route', value: number | string): Promise<number> {
    const id = ++this.lastId;
    await query(this.database, sql`INSERT INTO ${tableOf(this.track, table)} VALUES (${id}, ${value}, 0, ${LONG_AGO})`);
    return id;
  }

  read(table: ScratchTable, id: number): Promise<Row> {
    return readRow(this.database, this.track, table, id);
  }

  coupons(): Shelf {
    return {
      stock: (units) => this.add('coupon', units),
      left: async (id) => Number((await this.read('coupon', id)).stock),
      close: async () => {},
    };
  }

  async items(): Promise<Shelf> {
    const engine = await openScratchEngine(this.track, false);
    return {
      stock: async (delta) => {
        const id = ++this.lastId;
        await engine.adjust({ id: String(id), lines: [{ sku: String(id), delta }] });
        return id;
      },
      left: async (id) => Number((await engine.get({ sku: String(id) }))?.available),
      close: () => engine.close(),
    };
  }

  async drop(): Promise<void> {
    const { prefix } = this.track;
    const names = [...Object.keys(KEYS).map((table) => prefix + table), ...tableNames(enginePrefixOf(this.track))];
    await this.database.run(names.map((name) => sql`DROP TABLE IF EXISTS ${sql.id(name)}`)).catch((cause: unknown) => {
      throw new Error(`Drop the tables named ${prefix}* by hand, as the race could not: ${messageOf(cause)}`, {
        cause,
      });
    });
  }
}
