import type { Command } from 'commander';
import { hasLines, idOf, type LineFlags, linesCommand, linesOf, send, usage } from '../by-hand.js';

export function addShip(program: Command): void {
  linesCommand(program, 'ship', 'quantity', ['<deduction>', "the deduction's id"])
    .description('take held units of a --ship-later deduction off the shelf: those named, or all')
    .action((deductionId: string, pairs: string[], flags: LineFlags, command: Command) => {
      const lines = hasLines(pairs, flags) ? linesOf(pairs, 'quantity', flags) : undefined;
      if (!lines && command.getOptionValueSource('location') === 'cli') {
        throw usage('Without lines, the units at every location would ship. Name the SKUs that leave this one');
      }
      return send(flags, 'ship', { id: idOf(flags), deductionId, lines });
    });
}
