import type { Command } from 'commander';
import type { ListRequest } from '../rules/requests.js';
import { itemText } from './by-hand.js';
import { type StockFlags, stockCommand, wholeNumber, withStock } from './options.js';
import { jsonItems, stream } from './output.js';
import { pagesOf, textOf } from './pages.js';

export function addList(program: Command): void {
  stockCommand(program, 'list')
    .description('list items, by SKU and then location')
    .option('--search <text>', 'any part of a SKU or a location, in any letter case')
    .option('--prefix <text>', 'the start of the SKU')
    .option('--sku <sku>', 'one SKU, at all its locations')
    .option('--location <name>', 'one location')
    .option('--low', 'only the items that are at or below their low mark')
    .option('--at-most <n>', 'only the items with at most so many sellable; 0 is sold out', wholeNumber(0))
    .option('--limit <n>', 'stop after so many', wholeNumber(1))
    .action((flags: StockFlags & ListRequest) =>
      withStock(flags, async (stock) => {
        const { search, prefix, sku, location, low, atMost } = flags;
        const pages = pagesOf(
          (page) => stock.list({ search, prefix, sku, location, low, atMost, ...page }),
          flags.limit,
        );
        await stream(flags.json ? jsonItems(pages) : textOf(pages, (item) => [itemText(item)], 'No item matches'));
      }),
    );
}
