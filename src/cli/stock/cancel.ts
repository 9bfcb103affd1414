import type { Command } from 'commander';
import { send } from '../by-hand.js';
import { type StockFlags, stockCommand } from '../options.js';

export function addCancel(program: Command): void {
  stockCommand(program, 'cancel')
    .description('give back all that a deduction still has out, or bar an id not seen yet')
    .argument('<deduction>', "the deduction's id")
    .option('--if-held', 'refuse if the deduction is confirmed')
    .action((id: string, flags: StockFlags & { ifHeld?: boolean }) =>
      send(flags, 'cancel', { id, ifHeld: flags.ifHeld }),
    );
}
