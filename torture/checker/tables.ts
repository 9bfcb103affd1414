// The only file that knows the stock tables. It reads them by plain SQL, through the bare driver.
import { connectSql, runSql } from '../../test/servers/index.js';
import { type Amount, itemKey, type Level, type Place } from './history.js';

/** Its `available`, `held` and `version` are those after it. */
export interface Movement extends Level {
  item: string;
  kind: string;
  /** The key of the command that made it. */
  command: string;
  deductionId: string | undefined;
  serial: number | undefined;
  availableDelta: number;
  heldDelta: number;
}

export interface Deduction {
  id: string;
  state: string;
  owner: string | undefined;
  holdSeconds: number | undefined;
  lines: (Amount & { returned: number; serial: number; ownerLimit?: number })[];
}

export interface Tables {
  items: Map<string, Level>;
  /** By item, oldest first. */
  ledgers: Map<string, Movement[]>;
  /** Ledger rows whose closing balances are not their opening ones plus their entries. */
  unbalanced: string[];
  deductions: Map<string, Deduction>;
  /** The command keys of the stored adjustments, counts and returns. */
  recorded: Set<string>;
  /** By `SKU OWNER`. */
  owned: Map<string, number>;
}

type Row = Record<string, unknown>;
type Entry = [kind: string, ref: string, availableDelta: number, heldDelta: number, last?: number | string];
type Taken = [sku: string, location: string, quantity: number, returned: number, serial: number, limit?: number];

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
    return {
      items: new Map((await read('items')).map((row) => [itemKey(placeOf(row)), levelOf(row)])),
      ...ledgersOf(await read('movements ORDER BY version')),
      deductions: new Map((await read('deductions')).map((row) => [String(row.id), deductionOf(row)])),
      recorded: new Set([...changes, ...returns]),
      owned: new Map((await read('owners')).map((row) => [`${row.sku} ${row.owner}`, Number(row.quantity)])),
    };
  } finally {
    await client.close();
  }
}

function levelOf({ available, held, version }: Row): Level {
  return { available: Number(available), held: Number(held), version: Number(version) };
}

function deductionOf(row: Row): Deduction {
  const taken: Taken[] = JSON.parse(String(row.taken_lines));
  return {
    id: String(row.id),
    state: String(row.state),
    owner: row.owner === null ? undefined : String(row.owner),
    holdSeconds: row.expires_ms === null ? undefined : (Number(row.expires_ms) - Number(row.created_ms)) / 1000,
    lines: taken.map(([sku, location, quantity, returned, serial, ownerLimit]) => {
      return { sku, location, quantity, returned, serial, ownerLimit };
    }),
  };
}

function originOf([kind, ref, , , last]: Entry): Pick<Movement, 'command' | 'deductionId'> {
  if (kind === 'return') return { command: `giveBack ${last} ${ref}`, deductionId: String(last) };
  const ofItemAlone = ['adjust', 'count', 'shortfall'].includes(kind);
  return { command: `${kind === 'hold' ? 'deduct' : kind} ${ref}`, deductionId: ofItemAlone ? undefined : ref };
}

function ledgersOf(rows: Row[]): Pick<Tables, 'ledgers' | 'unbalanced'> {
  const ledgers = new Map<string, Movement[]>();
  const unbalanced: string[] = [];
  for (const row of rows) {
    const item = itemKey(placeOf(row));
    const ledger = ledgers.get(item) ?? [];
    ledgers.set(item, ledger);
    let [available, held, version] = [Number(row.available_before), Number(row.held_before), Number(row.version)];
    for (const entry of JSON.parse(String(row.entries)) as Entry[]) {
      const [kind, , availableDelta, heldDelta, last] = entry;
      available += availableDelta;
      held += heldDelta;
      const level = { available, held, version: version++ };
      const serial = typeof last === 'number' ? last : undefined;
      ledger.push({ item, kind, serial, availableDelta, heldDelta, ...level, ...originOf(entry) });
    }
    if (available !== Number(row.available_after) || held !== Number(row.held_after)) {
      unbalanced.push(`${item} version ${row.version}`);
    }
  }
  return { ledgers, unbalanced };
}
