// Where a listing looks for deductions. Each source gives them by time, from either end.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { ItemRecord } from '../../rules/records.js';
import { toMovements } from '../ledger.js';
import type { Store } from '../store.js';
import { type DeductionRef, type LookupKind, toRefs } from './lookups.js';

/** The times from `lowMs` to `highMs`, both included, read from one end. */
export interface Span {
  lowMs: number;
  highMs: number;
  newestFirst: boolean;
}

export interface Stretch {
  refs: DeductionRef[];
  /** Where it stopped short of the span's end. It has every deduction before this time, and maybe some at it. */
  frontierMs: number | undefined;
}

/** Reads about `rows` rows from the start of a span. */
export type Source = (span: Span, rows: number) => Promise<Stretch>;

const ordered = (column: string, { newestFirst }: Span, rows: number): Sql =>
  sql.raw(`ORDER BY ${column} ${newestFirst ? 'DESC' : 'ASC'} LIMIT ${rows}`);

const frontierOf = (found: Row[], rows: number, column: string): number | undefined =>
  found.length < rows ? undefined : Number(found.at(-1)?.[column]);

export function lookupSource(connection: Connection, { tables }: Store, kind: LookupKind, name: string): Source {
  return async (span, rows) => {
    const found = await query(
      connection,
      sql`SELECT created_ms, tag, ids FROM ${tables.lookups.id} WHERE kind = ${kind} AND name = ${name}
        AND created_ms BETWEEN ${span.lowMs} AND ${span.highMs} ${ordered('created_ms', span, rows)}`,
    );
    return { refs: found.rows.flatMap(toRefs), frontierMs: frontierOf(found.rows, rows, 'created_ms') };
  };
}

/** Open holds are few however many deductions there are, so all of them are sorted for each page. */
export function holdSource(connection: Connection, { tables }: Store): Source {
  return async (span, rows) => {
    // The subquery keeps the server from starting at the deductions.
    const found = await query(
      connection,
      sql`SELECT created_ms, id FROM (
          SELECT (SELECT created_ms FROM ${tables.deductions.id} d WHERE d.id = h.deduction_id) AS created_ms,
            deduction_id AS id FROM (SELECT DISTINCT deduction_id FROM ${tables.holds.id}) AS h
        ) AS held WHERE created_ms BETWEEN ${span.lowMs} AND ${span.highMs} ${ordered('created_ms', span, rows)}`,
    );
    const refs = found.rows.map((row) => ({ createdMs: Number(row.created_ms), id: String(row.id) }));
    return { refs, frontierMs: frontierOf(found.rows, rows, 'created_ms') };
  };
}

/**
 * An item's deductions, from its ledger. A row's `order_ms` never falls as its version rises, so a time is found by
 * bisection. Where it differs from `at_ms`, or is null as in format 1, the row's deductions have lookups instead.
 */
export function ledgerSource(connection: Connection, { tables }: Store, item: ItemRecord): Source {
  const ledger = sql`${tables.movements.id} WHERE sku = ${item.sku} AND location = ${item.location}`;

  /** The rows from this version on are exactly those whose `order_ms` is at least `ms`. */
  async function firstVersionFrom(ms: number): Promise<number> {
    let [low, high] = [item.prunedVersion, item.version + 1];
    if (ms > item.latestMs) return high;
    while (low < high) {
      const middle = low + Math.floor((high - low) / 2);
      const probe = sql`SELECT version, order_ms FROM ${ledger} AND version >= ${middle} ORDER BY version LIMIT 1`;
      const [row] = (await query(connection, probe.prepared())).rows;
      if (!row || (row.order_ms !== null && Number(row.order_ms) >= ms)) high = middle;
      else low = Math.min(high, Number(row.version) + 1);
    }
    return low;
  }

  return async (span, rows) => {
    const { lowMs, highMs, newestFirst } = span;
    const start = newestFirst
      ? sql`version < ${await firstVersionFrom(highMs + 1)}`
      : sql`version >= ${await firstVersionFrom(lowMs)}`;
    const found = await query(connection, sql`SELECT * FROM ${ledger} AND ${start} ${ordered('version', span, rows)}`);
    const inSpan = found.rows.filter(({ order_ms: ms }) => ms !== null && Number(ms) >= lowMs && Number(ms) <= highMs);
    const refs = inSpan
      .filter((row) => row.order_ms === row.at_ms)
      .flatMap(toMovements)
      .flatMap(({ kind, ref, atMs }) => (kind === 'deduct' || kind === 'hold' ? [{ createdMs: atMs, id: ref }] : []));
    return { refs, frontierMs: frontierOf(inSpan, rows, 'order_ms') };
  };
}
