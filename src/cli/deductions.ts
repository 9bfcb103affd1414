import type { Command } from 'commander';
import type { ListDeductionsRequest } from '../rules/requests.js';
import { deductionText } from './by-hand.js';
import { type StockFlags, stockCommand, wholeNumber, withStock } from './options.js';
import { jsonItems, stream } from './output.js';
import { pagesOf, textOf } from './pages.js';

export function addDeductions(program: Command): void {
  stockCommand(program, 'deductions')
    .description('list deductions, oldest first')
    .option('--owner <name>', "one owner's")
    .option('--sku <sku>', 'those with a line of this SKU')
    .option('--state <state>', 'held, confirmed, cancelled or expired')
    .option('--unshipped', 'those that are confirmed and wait to ship')
    .option('--since <time>', 'created at or after a day (2026-03-01, in UTC) or a time (2026-03-01T09:30+01:00)')
    .option('--until <time>', 'created before a day or a time')
    .option('--newest-first', 'start with the latest')
    .option('--limit <n>', 'stop after so many', wholeNumber(1))
    .action((flags: StockFlags & ListDeductionsRequest) =>
      withStock(flags, async (stock) => {
        const { owner, sku, state, unshipped, since, until, newestFirst } = flags;
        const filters = { owner, sku, state, unshipped, since, until, newestFirst };
        const pages = pagesOf((page) => stock.listDeductions({ ...filters, ...page }), flags.limit);
        await stream(flags.json ? jsonItems(pages) : textOf(pages, deductionText, 'No deduction matches'));
      }),
    );
}
