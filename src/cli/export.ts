import type { Command } from 'commander';
import type { ExportOptions } from '../files/export.js';
import { type StockFlags, setting, stockCommand, wholeNumber, withStock } from './options.js';
import { jsonItems, stream } from './output.js';

export function addExport(program: Command): void {
  stockCommand(program, 'export')
    .description('write stock levels as CSV on standard output')
    .option('--prefix <text>', 'only SKUs that start with this')
    .option('--search <text>', 'only items with this in their SKU or location, in any letter case')
    .option('--sku <sku>', 'only this SKU')
    .option('--location <name>', 'only this location')
    .option('--low', 'only items that are at or below their low mark')
    .option('--at-most <n>', 'only items with at most so many sellable; 0 is sold out', wholeNumber(0))
    .addOption(setting('--bom', 'start with a byte order mark, which Excel needs to read UTF-8'))
    .action(async (flags: StockFlags & ExportOptions) => {
      const { exportCsv, itemPages } = await import('../files/export.js');
      await withStock(flags, (stock) =>
        stream(flags.json ? jsonItems(itemPages(stock, flags)) : exportCsv(stock, flags)),
      );
    });
}
