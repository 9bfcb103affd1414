import type { Command } from 'commander';
import type { AuditReport, RepairReport } from '../engine/stock.js';
import { EXIT } from './exit.js';
import { type StockFlags, stockCommand, withStock } from './options.js';
import { counted, listing, print } from './output.js';

const inFull = (heading: string, entries: string[]): string[] =>
  listing(heading, entries, entries.length, entries.length);

export function addAudit(program: Command): void {
  stockCommand(program, 'audit')
    .description('rebuild every balance from the ledger and the deductions, and report any difference')
    .option('--repair', 'make damaged items usable again, and print what changed and what to check')
    .action(async (flags: StockFlags & { repair?: boolean }) => {
      const report: AuditReport & Partial<RepairReport> = await withStock(flags, (stock) =>
        flags.repair ? stock.audit({ repair: true }) : stock.audit(),
      );
      const { ok, items, movements, deductions, problems, changed = [], toCheck = [] } = report;
      const checked = `${counted(items, 'item')}, ${counted(movements, 'movement')} and ${counted(deductions, 'deduction')}`;
      print(flags, report, [
        ...inFull('Changed:', changed),
        ...inFull('To check:', toCheck),
        ...problems,
        `${ok ? 'No difference' : 'Found differences'} in ${checked}`,
      ]);
      if (!ok) process.exitCode = EXIT.refused;
    });
}
