import { stringify } from 'csv-stringify/sync';
import type { StockReads } from '../rules/api.js';
import { PAGE_ITEMS_MAX } from '../rules/limits.js';
import type { ListRequest } from '../rules/requests.js';
import type { Item } from '../rules/results.js';
import { cellOfName } from './table/cells.js';

export type ItemFilters = Pick<ListRequest, 'prefix' | 'sku' | 'location' | 'search' | 'low' | 'atMost'>;

export interface ExportOptions extends ItemFilters {
  /** Start with a byte order mark, without which Excel does not read UTF-8. */
  bom?: boolean;
}

/** Each item is exact as of its own version, so sales may go on meanwhile. */
export async function* itemPages(stock: Pick<StockReads, 'list'>, filters: ItemFilters): AsyncGenerator<Item[]> {
  const { prefix, sku, location, search, low, atMost } = filters;
  let cursor: string | undefined;
  do {
    const page = await stock.list({ prefix, sku, location, search, low, atMost, cursor, limit: PAGE_ITEMS_MAX });
    yield page.items;
    cursor = page.next ?? undefined;
  } while (cursor);
}

/** The stock as CSV, a page at a time. */
export async function* exportCsv(stock: StockReads, options: ExportOptions = {}): AsyncGenerator<string> {
  let header = `${options.bom ? '\ufeff' : ''}sku,location,onHand,held,version\n`;
  for await (const items of itemPages(stock, options)) {
    const rows = items.map((item) => [
      cellOfName(item.sku),
      cellOfName(item.location),
      item.onHand,
      item.held,
      item.version,
    ]);
    // Many spreadsheets split at a semicolon too, which would let what follows it start a formula.
    yield header + stringify(rows, { quoted_match: /;/ });
    header = '';
  }
}
