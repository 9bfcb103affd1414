import type { Command } from 'commander';
import { itemName } from '../../files/problems.js';
import { type LineFlags, linesOf, linesOption, locationOption } from '../by-hand.js';
import { EXIT } from '../exit.js';
import { stockCommand, withStock } from '../options.js';
import { print } from '../output.js';
import { addSourcing, type SourcingFlags } from './cart-flags.js';
import { shortageText } from './refusal-words.js';

export function addCheck(program: Command): void {
  const command = stockCommand(program, 'check')
    .description('ask whether a cart would fit now, and where it would be taken from')
    .argument('[sku quantity...]', 'one or more pairs, as in: mug 2 plate 6')
    .addOption(locationOption())
    .addOption(linesOption());
  addSourcing(command).action(async (pairs: string[], flags: LineFlags & SourcingFlags) => {
    const { from, split, shipLater } = flags;
    const lines = linesOf(pairs, 'quantity', flags);
    const result = await withStock(flags, (stock) => stock.check({ lines, from, split, shipLater }));
    print(flags, result, [
      result.fits ? 'It fits, and would take:' : 'It does not fit:',
      ...result.lines.map((line) => `  ${line.quantity} x ${itemName(line)}`),
      ...result.shortages.map((shortage) => `  ${shortageText(shortage)}`),
    ]);
    if (!result.fits) process.exitCode = EXIT.refused;
  });
}
