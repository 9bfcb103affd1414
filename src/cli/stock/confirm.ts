import type { Command } from 'commander';
import { send } from '../by-hand.js';
import { type StockFlags, stockCommand } from '../options.js';

export function addConfirm(program: Command): void {
  stockCommand(program, 'confirm')
    .description('turn a hold into a sale')
    .argument('<deduction>', "the deduction's id")
    .action((id: string, flags: StockFlags) => send(flags, 'confirm', { id }));
}
