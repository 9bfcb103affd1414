// What format 2 adds to format 1. A new database and an upgraded one are both made from these lists.
import type { Flavor } from '../flavors/flavor.js';
import type { Tables } from '../tables.js';
import type { Backfill } from './backfill.js';
import { firstLookups } from './first-lookups.js';
import { lastChangeFromLedger, lastChangeFromReturns } from './last-change.js';

type Types = Flavor['columnTypes'];
type ByTable<Value> = Partial<Record<keyof Tables, Value>>;

/** A table also needs its columns in ../tables.ts, and a shard key in spider.ts. */
export const newTables = ({ name, word, integer, text }: Types): ByTable<string> => ({
  steps: `deduction_id ${name} NOT NULL,
      kind ${word} NOT NULL,
      id ${name} NOT NULL,
      ordinal ${integer} NOT NULL,
      digest ${word} NOT NULL,
      created_ms ${integer} NOT NULL,
      moved ${text} NOT NULL,
      expires_ms ${integer},
      PRIMARY KEY (deduction_id, kind, id)`,
  outbox: `id ${word} NOT NULL, at_ms ${integer} NOT NULL, pending ${word}, size ${integer}, body ${text}, PRIMARY KEY (id)`,
  events: `last_number ${integer} NOT NULL, at_ms ${integer} NOT NULL, body ${text} NOT NULL, PRIMARY KEY (last_number)`,
  feed: `id ${integer} NOT NULL, numbered ${integer} NOT NULL, dropped ${integer} NOT NULL, keep_ms ${integer}, PRIMARY KEY (id)`,
  followers: `name ${name} NOT NULL, place ${integer}, holder ${word}, until_ms ${integer} NOT NULL, PRIMARY KEY (name)`,
  lookups: `kind ${word} NOT NULL,
      name ${name} NOT NULL,
      created_ms ${integer} NOT NULL,
      tag ${name} NOT NULL,
      ids ${text},
      PRIMARY KEY (kind, name, created_ms, tag)`,
  checkpoints: `sku ${name} NOT NULL,
      location ${name} NOT NULL,
      version ${integer} NOT NULL,
      available ${integer} NOT NULL,
      held ${integer} NOT NULL,
      issued ${integer} NOT NULL,
      last_count_version ${integer} NOT NULL,
      PRIMARY KEY (sku, location)`,
  backfills: `name ${word} NOT NULL, rows_done ${integer} NOT NULL, last_key ${text}, PRIMARY KEY (name)`,
});

/** The new tables that are indexed by a column, for the rows where it is not null. */
export const SPARSE_INDEXES: ByTable<string> = { outbox: 'pending' };

/** The new tables whose rows are long, and which are therefore stored as the ledger is. */
export const LONG_ROWS: (keyof Tables)[] = ['events'];

export interface TableChange {
  /** Each takes null or has a default, so that no database has to rewrite the rows. */
  add?: Record<string, string>;
  rename?: { from: string; to: string; definition: string };
  /** Takes the place of the table's CHECK. */
  check?: string;
}

/**
 * The renamed columns stop any format 1 process that is still running. It names one of them in every transaction that
 * writes stock, so the database refuses that transaction, and format 2 pays nothing for it. Its audit names only keys,
 * and would take the other changes for damage, so the journal's key is renamed first.
 */
export const changedTables = ({ name, word, integer, text }: Types): ByTable<TableChange> => ({
  journal: { rename: { from: 'serial', to: 'first_serial', definition: `${integer} NOT NULL` } },
  items: {
    rename: { from: 'counted_version', to: 'last_count_version', definition: `${integer} NOT NULL` },
    add: {
      held_to_ship: `${integer} NOT NULL DEFAULT 0`,
      floor_at: `${integer} NOT NULL DEFAULT 0`,
      low_at: integer,
      pruned_version: `${integer} NOT NULL DEFAULT 0`,
      latest_ms: `${integer} NOT NULL DEFAULT 0`,
    },
    check: 'held >= 0 AND available + held BETWEEN 0 AND 9007199254740991',
  },
  deductions: {
    rename: { from: 'taken', to: 'taken_lines', definition: `${text} NOT NULL` },
    add: { changed_ms: integer, details: text },
  },
  movements: { add: { order_ms: integer } },
  owners: { add: { pruned: integer } },
  returns: { add: { to_location: name, digest: word } },
});

/** They run in this order, once every table has its new shape and before anything is sold in format 2. */
export const BACKFILLS: Backfill[] = [lastChangeFromLedger, lastChangeFromReturns, firstLookups];
