import type { Command } from 'commander';
import { type StockFlags, stockCommand, withStock } from './options.js';
import { counted, print } from './output.js';

export function addForget(program: Command): void {
  stockCommand(program, 'forget')
    .description("remove an owner's name from every table, with their totals and their deductions' metadata")
    .argument('<owner>')
    .action((owner: string, flags: StockFlags) =>
      withStock(flags, async (stock) => {
        const erasure = await stock.forgetOwner({ owner });
        print(flags, erasure, [
          `The name is in no table now. It was taken off ${counted(erasure.deductions, 'deduction')}`,
        ]);
      }),
    );
}
