import type { Command } from 'commander';
import { quoted } from '../../files/problems.js';
import { itemText, refuse } from '../by-hand.js';
import { nameList, type StockFlags, stockCommand, withStock } from '../options.js';
import { print } from '../output.js';

export function addTotal(program: Command): void {
  stockCommand(program, 'total')
    .description("add up a SKU's locations")
    .argument('<sku>')
    .option('--locations <a,b>', 'only these', nameList)
    .action(async (sku: string, flags: StockFlags & { locations?: string[] }) => {
      const { locations } = flags;
      const total = await withStock(flags, (stock) => stock.total({ sku, locations }));
      if (!total) {
        const message = `There is no item ${quoted(sku)} at ${locations ? 'those locations' : 'any location'}`;
        return refuse(flags, { code: 'unknown_sku', message });
      }
      const { available, held, onHand, sellable, items } = total;
      print(flags, total, [
        `${quoted(sku)} in all: ${available} available, ${held} held, ${onHand} on hand, ${sellable} for sale`,
        ...items.map((item) => `  ${itemText(item)}`),
      ]);
    });
}
