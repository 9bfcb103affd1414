import type { Command } from 'commander';
import { quoted } from '../files/problems.js';
import type { Movement } from '../rules/results.js';
import { locationOption, refuseUnknownItem } from './by-hand.js';
import { type StockFlags, stockCommand, wholeNumber, withStock } from './options.js';
import { jsonItems, stream } from './output.js';
import { pagesOf } from './pages.js';

interface HistoryFlags extends StockFlags {
  location?: string;
  limit?: number;
  newestFirst?: boolean;
}

export function addHistory(program: Command): void {
  stockCommand(program, 'history')
    .description("list an item's movements, oldest first")
    .argument('<sku>')
    .addOption(locationOption())
    .option('--newest-first', 'start with the latest')
    .option('--limit <n>', 'stop after so many', wholeNumber(1))
    .action((sku: string, flags: HistoryFlags) =>
      withStock(flags, async (stock) => {
        const ref = { sku, location: flags.location };
        const start = await stock.history({ ...ref, limit: 1 });
        if (!start) return refuseUnknownItem(flags, ref);
        if (start.firstVersion)
          console.error(`The history starts at version ${start.firstVersion}. Older movements were pruned`);
        const pages = pagesOf(
          (page) => stock.history({ ...ref, newestFirst: flags.newestFirst, ...page }),
          flags.limit,
        );
        await stream((flags.json ? jsonItems : table)(pages));
      }),
    );
}

const WIDTHS = [7, 24, 9, 18, 12];

const row = (cells: string[]): string =>
  `${cells.map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0)).join('  ')}\n`;

const move = (before: number, after: number): string => (before === after ? `${after}` : `${before} -> ${after}`);

async function* table(pages: AsyncIterable<Movement[]>): AsyncGenerator<string> {
  yield row(['version', 'at', 'kind', 'available', 'held', 'ref']);
  for await (const movements of pages) {
    const rows = movements.map(({ version, at, kind, before, after, ref, deductionId, reason }) => {
      const of = deductionId && deductionId !== ref ? ` of ${deductionId}` : '';
      const note = `${ref}${of}${reason ? ` ${quoted(reason)}` : ''}`;
      return row([
        `${version}`,
        at,
        kind,
        move(before.available, after.available),
        move(before.held, after.held),
        note,
      ]);
    });
    yield rows.join('');
  }
}
