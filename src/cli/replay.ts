import type { Command } from 'commander';
import type { Role } from '../files/notes/causes.js';
import { quoted } from '../files/problems.js';
import type { ReplayReport } from '../files/replay.js';
import type { Split } from '../rules/requests.js';
import { EXIT } from './exit.js';
import {
  type FileFlags,
  fileCommand,
  nameList,
  readingLines,
  readOptions,
  skippedListing,
  warningListing,
  withFile,
} from './file-flags.js';
import { interruption } from './interrupt.js';
import { setting, wholeNumber, withStock } from './options.js';
import { counted, grouped, listing, print } from './output.js';
import { ProgressBar } from './progress.js';

interface ReplayFlags extends FileFlags {
  concurrency: number;
  idPrefix?: string;
  from?: string[];
  split?: Split;
}

const ROLES: Role[] = ['order', 'sku', 'location', 'quantity'];

export function addReplay(program: Command): void {
  fileCommand(program, 'replay', ROLES)
    .description('send a file of order lines as deductions')
    .addOption(setting('--concurrency <n>', 'orders in flight at once').argParser(wholeNumber(1, 10_000)).default(64))
    .addOption(setting('--id-prefix <text>', 'put before each order id, to keep two sources apart'))
    .addOption(
      setting('--from <locations>', 'fill the rows that name no location from these, best first')
        .argParser(nameList)
        .conflicts('location'),
    )
    .addOption(
      setting('--split <how>', 'whether an order may come from several of them').choices(['allow', 'avoid', 'never']),
    )
    .action(run);
}

async function run(file: string, flags: ReplayFlags, command: Command): Promise<void> {
  const { readOrders } = await import('../files/orders.js');
  const { replayOrders } = await import('../files/replay.js');
  const { validate } = await import('../rules/validate.js');
  const { concurrency, idPrefix, from, split } = flags;
  if (split && !from) command.error("error: option '--split' needs '--from', the locations to choose between");
  validate('check', { lines: [{ sku: 'any', quantity: 1 }], from });
  const bar = new ProgressBar();
  const options = { ...readOptions(flags, ROLES), concurrency, idPrefix, from, split, onProgress: bar.update };
  const report = await withFile(command, async (onRemark) => {
    const orders = await readOrders(file, { ...options, onRemark });
    return withStock(flags, (stock) => replayOrders(stock, orders, { ...options, signal: interruption() }));
  }).finally(() => bar.clear());
  print(flags, report, describe(report));
  if (report.stopped) process.exitCode = EXIT.fault;
}

function describe(report: ReplayReport): string[] {
  const { orders, accepted, replayed, refused, skipped, stopped } = report;
  const refusals = report.refusals.map(({ line, id, message }) => `line ${line}: order ${quoted(id)}: ${message}`);
  const causes = Object.entries(report.refusedBy).map(([code, count]) => `${grouped(count)} ${code}`);
  const totals = [
    `${grouped(accepted)} accepted${replayed > 0 ? ` (${grouped(replayed)} of them taken already)` : ''}`,
    `${grouped(refused)} refused${refused > 0 ? ` (${causes.join(', ')})` : ''}`,
    `${grouped(skipped)} skipped${skipped > 0 ? ' for a quantity below 1' : ''}`,
  ];
  return [
    ...readingLines(report),
    ...skippedListing(report.skippedRows, report.rowsSkipped),
    ...warningListing(report.warnings),
    ...listing('Refused:', refusals, refused, 5),
    `${counted(orders, 'order')}: ${totals.join(', ')}`,
    ...(stopped
      ? [`Stopped (${stopped.code}). ${stopped.message}`, 'Run the replay again to finish it. No order is taken twice']
      : []),
  ];
}
