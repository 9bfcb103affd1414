import type { Connection } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { ItemRecord } from '../../rules/records.js';
import type { ListRequest } from '../../rules/requests.js';
import { readPage } from '../queries.js';
import { itemKeyCells, toItem, toItemKey } from '../records.js';
import type { Store } from '../store.js';
import type { Cells } from '../tables.js';

const SEARCH_PAGE_ROWS_MAX = 4000;

const SELLABLE = sql`available - CASE WHEN floor_at > 0 THEN floor_at ELSE 0 END`;

/** Upper case first, so that letters such as ß match their capitals. Lower case has a final form of sigma. */
const folded = (text: string): string => text.normalize().toUpperCase().toLowerCase().replaceAll('ς', 'σ');

/** The first name after all that start with the prefix. It stays near the prefix, which any encoding can then hold. */
function successorOf(prefix: string): string | undefined {
  const points = [...prefix.replace(/\u{10FFFF}+$/u, '')].map((character) => character.codePointAt(0) as number);
  const last = points.pop();
  // The code points after U+D7FF are surrogates, which are no characters.
  return last === undefined ? undefined : String.fromCodePoint(...points, last === 0xd7ff ? 0xe000 : last + 1);
}

function conditionsOf({ prefix, sku, location, low, atMost }: ListRequest): Sql[] {
  const conditions: Sql[] = [];
  if (prefix) conditions.push(sql`sku >= ${prefix}`);
  const end = prefix && successorOf(prefix);
  if (end) conditions.push(sql`sku < ${end}`);
  if (sku !== undefined) conditions.push(sql`sku = ${sku}`);
  if (location !== undefined) conditions.push(sql`location = ${location}`);
  if (low !== undefined)
    conditions.push(low ? sql`${SELLABLE} <= low_at` : sql`(low_at IS NULL OR ${SELLABLE} > low_at)`);
  if (atMost !== undefined) conditions.push(sql`${SELLABLE} <= ${atMost}`);
  return conditions;
}

/** Names are stored as exact bytes, which no database folds alike, so a search reads them and compares them here. */
export async function listItems(
  connection: Connection,
  { flavor, tables }: Store,
  filters: ListRequest,
  { after, limit }: { after: Cells | undefined; limit: number },
): Promise<ItemRecord[]> {
  const [conditions, search] = [conditionsOf(filters), folded(filters.search ?? '')];
  const items: ItemRecord[] = [];
  for (let [from, size] = [after, limit]; items.length < limit; size = Math.min(size * 8, SEARCH_PAGE_ROWS_MAX)) {
    const rows = await readPage(
      connection,
      tables.items,
      from ? [flavor.after(tables.items, from), ...conditions] : conditions,
      size,
    );
    for (const row of rows)
      if (!search || folded(`${row.sku}\n${row.location}`).includes(search)) items.push(toItem(row));
    const last = rows[size - 1];
    if (!last) break;
    from = itemKeyCells(toItemKey(last));
  }
  return items.slice(0, limit);
}
