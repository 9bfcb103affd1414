// The only file that knows the stock tables. It reads them by plain SQL, through the bare driver.
import { connectSql, runSql } from '../../test/servers/index.js';
import { itemKey, type Level, type Place } from './history.js';

export interface Balance extends Level {
  /** The part of `held` that belongs to `shipLater` deductions. */
  toShip: number;
}

/** Its balance is the one after it. The ledger has no settings and no `toShip`, so `Evidence` works those out. */
export interface Movement extends Place, Balance {
  item: string;
  kind: string;
  /** The key of the command that made it. */
  command: string;
  deductionId: string | undefined;
  serial: number | undefined;
  availableDelta: number;
  heldDelta: number;
  /** It is known to be its item's last in its transaction. */
  endsStep: boolean;
}

export interface Line extends Place {
  quantity: number;
  returned: number;
  held: number;
  shipped: number;
}

export interface Deduction {
  id: string;
  state: string;
  owner: string | undefined;
  isHold: boolean;
  shipLater: boolean;
  revision: number;
  lines: (Line & { serial: number })[];
}

export interface Tables {
  items: Map<string, Balance>;
  /** By item, oldest first. */
  ledgers: Map<string, Movement[]>;
  /** Ledger rows whose closing balances are not their opening ones plus their entries. */
  unbalanced: string[];
  deductions: Map<string, Deduction>;
  /** The command keys of the stored adjustments, counts, configurations, returns, amendments and shipments. */
  recorded: Set<string>;
  /** By `SKU OWNER`. */
  owned: Map<string, number>;
  /** The ids of the till's own order rows. */
  orders: Set<string>;
}

type Row = Record<string, unknown>;
type Entry = [kind: string, ref: string, availableDelta: number, heldDelta: number, ...rest: (number | string)[]];
type Maybe = number | null;
type Taken = [sku: string, location: string, quantity: number, returned: number, serial: number, ...rest: Maybe[]];

/** A full ledger row may be continued in the next one. */
const ROW_ENTRIES_MAX = 16;

export const ORDERS = 'shop_orders';
/** Matches a round trip that writes and commits: only those carry JSON rows. PostgreSQL's COMMIT is just a name. */
export const COMMITTING = /\[\[\\*"/;
/** Matches the search that starts each background fold. */
export const FOLD_SEARCH = /epoch IS NOT NULL/;

const placeOf = (row: Row): Place => ({ sku: String(row.sku), location: String(row.location) });

export async function countRows(url: string, table: 'holds' | 'journal'): Promise<number> {
  const [row] = await runSql(url, `SELECT COUNT(*) AS n FROM lastunit_${table}`);
  return Number(row.n);
}

/** Nothing may be writing. */
export async function readTables(url: string): Promise<Tables> {
  const client = await connectSql(url);
  const read = (from: string): Promise<Row[]> => client.query(`SELECT * FROM lastunit_${from}`);
  try {
    const changes = (await read('changes')).map((row) => `${row.kind} ${row.id}`);
    const returns = (await read('returns')).map((row) => `giveBack ${row.deduction_id} ${row.id}`);
    const steps = (await read('steps')).map((row) => `${row.kind} ${row.deduction_id} ${row.id}`);
    const movements = (await read('movements')).sort((first, second) => Number(first.version) - Number(second.version));
    return {
      items: new Map((await read('items')).map((row) => [itemKey(placeOf(row)), balanceOf(row)])),
      ...ledgersOf(movements),
      deductions: new Map((await read('deductions')).map((row) => [String(row.id), deductionOf(row)])),
      recorded: new Set([...changes, ...returns, ...steps]),
      owned: new Map((await read('owners')).map((row) => [`${row.sku} ${row.owner}`, Number(row.quantity)])),
      orders: new Set((await client.query(`SELECT id FROM ${ORDERS}`)).map(({ id }) => String(id))),
    };
  } finally {
    await client.close();
  }
}

function balanceOf(row: Row): Balance {
  return {
    available: Number(row.available),
    held: Number(row.held),
    version: Number(row.version),
    floor: Number(row.floor_at),
    lowAt: row.low_at === null ? null : Number(row.low_at),
    toShip: Number(row.held_to_ship),
  };
}

function deductionOf(row: Row): Deduction {
  const taken: Taken[] = JSON.parse(String(row.taken_lines));
  const { shipLater = false, revision = 1 } = JSON.parse(String(row.details)) ?? {};
  const state = String(row.state);
  return {
    id: String(row.id),
    state,
    owner: row.owner === null ? undefined : String(row.owner),
    isHold: row.expires_ms !== null,
    shipLater,
    revision,
    lines: taken.map(([sku, location, quantity, returned, serial, _ownerLimit, storedHeld, shipped]) => {
      const held = storedHeld ?? (state === 'held' ? quantity - returned : 0);
      return { sku, location, quantity, returned, held, shipped: shipped ?? 0, serial };
    }),
  };
}

function originOf([kind, ref, , , parent]: Entry): Pick<Movement, 'command' | 'deductionId'> {
  const type = { hold: 'deduct', return: 'giveBack' }[kind] ?? kind;
  if (typeof parent === 'string') return { command: `${type} ${parent} ${ref}`, deductionId: parent };
  const ofItemAlone = ['adjust', 'count', 'configure', 'shortfall'].includes(kind);
  return { command: `${type} ${ref}`, deductionId: ofItemAlone ? undefined : ref };
}

function ledgersOf(rows: Row[]): Pick<Tables, 'ledgers' | 'unbalanced'> {
  const ledgers = new Map<string, Movement[]>();
  const unbalanced: string[] = [];
  for (const row of rows) {
    const item = itemKey(placeOf(row));
    const ledger = ledgers.get(item) ?? [];
    ledgers.set(item, ledger);
    let [available, held, version] = [Number(row.available_before), Number(row.held_before), Number(row.version)];
    const entries: Entry[] = JSON.parse(String(row.entries));
    for (const entry of entries) {
      const [kind, , availableDelta, heldDelta, ...rest] = entry;
      available += availableDelta;
      held += heldDelta;
      const balance = { available, held, version: version++, floor: 0, lowAt: null, toShip: 0 };
      const serial = rest.find((cell) => typeof cell === 'number');
      // One fold of the cache tier writes its sales in several short rows.
      const endsStep = entry === entries.at(-1) && entries.length < ROW_ENTRIES_MAX && kind !== 'deduct';
      const moved = { item, kind, serial, availableDelta, heldDelta, endsStep };
      ledger.push({ ...placeOf(row), ...moved, ...balance, ...originOf(entry) });
    }
    if (available !== Number(row.available_after) || held !== Number(row.held_after)) {
      unbalanced.push(`${item} version ${row.version}`);
    }
  }
  return { ledgers, unbalanced };
}
