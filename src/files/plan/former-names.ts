import type { Stock } from '../../engine/stock.js';
import type { Item } from '../../rules/results.js';
import type { Level } from '../levels/list.js';
import { note } from '../notes/causes.js';
import type { Findings } from '../notes/tally.js';
import type { ItemName } from '../table/entries.js';

type Named = Pick<Level, 'line' | 'sku' | 'location' | 'former'>;

/**
 * Finds the items that rows name. Release 0.1.0 read some names otherwise, such as Shopify's `'2041`, and a shop
 * that imported with it must not get a second item beside each of those.
 */
export class ItemFinder {
  private readonly claimed = new Set<string>();

  constructor(
    private readonly stock: Pick<Stock, 'getMany'>,
    private readonly findings: Findings,
    /** Whether another row of the file names this item, which then is that row's. */
    private readonly isInFile: (item: ItemName) => boolean,
  ) {}

  /** Each row's item, if it exists. A row whose item has only its former name is given that name. */
  async find(rows: Named[]): Promise<(Item | undefined)[]> {
    const items = await this.read(rows);
    const doubtful = rows.flatMap((row, index) =>
      row.former && !items[index] && !this.isInFile(row.former) ? [{ row, index, former: row.former }] : [],
    );
    if (doubtful.length === 0) return items;
    const formerItems = await this.read(doubtful.map(({ former }) => former));
    for (const [at, { row, index, former }] of doubtful.entries()) {
      const key = `${former.sku}\n${former.location}`;
      if (!formerItems[at] || this.claimed.has(key)) continue;
      this.claimed.add(key);
      const shown = row.sku === former.sku ? row.location : row.sku;
      this.findings.warn(row.line, note('formerName', former.sku, former.location, shown));
      Object.assign(row, former);
      items[index] = formerItems[at];
    }
    return items;
  }

  private read(names: ItemName[]): Promise<(Item | undefined)[]> {
    return this.stock.getMany({ items: names.map(({ sku, location }) => ({ sku, location })) });
  }
}
