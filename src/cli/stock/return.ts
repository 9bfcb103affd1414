import { type Command, Option } from 'commander';
import { idOf, type LineFlags, linesCommand, linesOf, send } from '../by-hand.js';

export function addReturn(program: Command): void {
  linesCommand(program, 'return', 'quantity', ['<deduction>', "the deduction's id"])
    .description('give back part or all of a deduction')
    .option('--no-restock', 'count the units as returned without making them available')
    .addOption(new Option('--to <location>', 'restock the units that had left the shelf here').conflicts('restock'))
    .action((deductionId: string, pairs: string[], flags: LineFlags & { restock: boolean; to?: string }) => {
      const lines = linesOf(pairs, 'quantity', flags);
      return send(flags, 'giveBack', { id: idOf(flags), deductionId, lines, restock: flags.restock, to: flags.to });
    });
}
