import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Levels } from '../files/levels/read.js';
import { POLICIES, type Policies } from '../files/levels/settle.js';
import type { Role } from '../files/notes/causes.js';
import type { RemarkListener } from '../files/notes/tally.js';
import type { ImportReport, ImportStop } from '../files/plan/report.js';
import { itemName, quoted } from '../files/problems.js';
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
import { setting, withStock } from './options.js';
import { counted, grouped, listing, print } from './output.js';
import { ProgressBar } from './progress.js';

interface ImportFlags extends FileFlags, Policies {
  dryRun?: boolean;
  add?: boolean;
  id?: string;
  allowShort?: boolean;
  ignoreVersions?: boolean;
  locationColumns?: string[];
  sheetsAsLocations?: boolean;
  reason?: string;
}

const ROLES: Role[] = ['sku', 'location', 'quantity', 'version'];

export function addImport(program: Command): void {
  fileCommand(program, 'import', ROLES)
    .description('set or add stock levels from a CSV or XLSX file')
    .addOption(setting('--dry-run', 'show what would change, and write nothing'))
    .option('--add', 'add the quantities, as a delivery note does; the same file adds once')
    .addOption(new Option('--id <id>', 'names this delivery or import, which is then written once').argParser(importId))
    .addOption(setting('--negatives <meaning>', 'what a negative level means').choices(POLICIES.negatives))
    .addOption(setting('--repeats <meaning>', 'what several rows for one item mean').choices(POLICIES.repeats))
    .addOption(setting('--fractions <meaning>', 'leave out the rows with a fraction').choices(POLICIES.fractions))
    .addOption(
      setting('--location-columns <headers>', 'quantity columns named after their locations, such as Berlin,Paris')
        .argParser(nameList)
        .conflicts('quantityColumn'),
    )
    .addOption(setting('--sheets-as-locations', "read every sheet, with the sheet's name as the location"))
    .addOption(setting('--allow-short', 'record a level that is below what is held'))
    .addOption(setting('--ignore-versions', 'set the levels as they stand, though sales were made since the export'))
    .option('--reason <text>', "kept with each movement, in place of the file's name")
    .action(run);
}

function importId(text: string): string {
  if (/^(?!\s)\P{Cc}{1,100}$/u.test(text)) return text;
  throw new InvalidArgumentError('It must have 1 to 100 characters, with no space first and no control characters.');
}

async function run(file: string, flags: ImportFlags, command: Command): Promise<void> {
  // Left alone, V8 lets garbage pile up to several times the live heap, which would be most of a large import's memory.
  setFlagsFromString('--heap-growing-percent=30');
  const bar = new ProgressBar();
  const report = await withFile(command, (onRemark) => load(file, flags, bar, onRemark)).finally(() => bar.clear());
  print(flags, report, describe(report));
  if (!report.ok) process.exitCode = report.stopped && !report.stopped.refused ? EXIT.fault : EXIT.refused;
}

async function load(
  file: string,
  flags: ImportFlags,
  bar: ProgressBar,
  onRemark?: RemarkListener,
): Promise<ImportReport> {
  const { readLevels } = await import('../files/levels/read.js');
  const { planImport } = await import('../files/plan/plan.js');
  const { writePlan } = await import('../files/plan/write.js');
  const { reason = `import of ${basename(file)}` } = flags;
  const options = { ...flags, ...readOptions(flags, ROLES), reason, onProgress: bar.update, onRemark };
  // The file is read first, so that a bad one needs no database. Its rows are let go before the writing starts.
  const unplanned = [await readLevels(file, options)];
  return withStock(flags, async (stock) => {
    const stoppable = { ...options, signal: interruption() };
    const plan = await planImport(stock, unplanned.pop() as Levels, stoppable);
    return flags.dryRun ? plan.report : writePlan(stock, plan, stoppable);
  });
}

function describe(report: ImportReport): string[] {
  const { rows, created, changed, unchanged, refused, skipped, committed, replayed } = report;
  const totals = Object.entries({ new: created, changed, unchanged, ...(refused > 0 && { refused }), skipped });
  const changes = report.changes.map(
    (change) => `line ${change.line}: ${itemName(change)} ${change.before ?? 'new'} -> ${change.after}`,
  );
  const refusals = report.refusals.map((row) => `line ${row.line}: ${itemName(row)} ${row.reason}`);
  const again = report.add ? '. If this is a new delivery, name it with --id' : '';
  return [
    ...readingLines(report),
    ...(report.dryRun ? listing('Would change:', changes, created + changed, changes.length) : []),
    ...skippedListing(report.skippedRows, skipped),
    ...warningListing(report.warnings),
    ...listing('Refused:', refusals, refused),
    ...(committed > 0
      ? [`Left out ${counted(committed, 'unit')} that the shop has committed or made unavailable`]
      : []),
    `${counted(rows + skipped, 'row')}: ${totals.map(([name, count]) => `${grouped(count)} ${name}`).join(', ')}`,
    ...(replayed > 0 ? [`An earlier run has already written ${counted(replayed, 'row')} of this file${again}`] : []),
    ...(report.dryRun || refused > 0 ? ['Nothing was written'] : []),
    ...(report.stopped ? describeStop(report, report.stopped) : []),
  ];
}

function describeStop({ applied, created, changed, order }: ImportReport, stop: ImportStop): string[] {
  const reached = order === 'file' ? `line ${stop.line}` : `${quoted(stop.sku)} in the order of SKUs`;
  const doubtful =
    order === 'file' ? `Lines ${stop.line} to ${stop.unknownToLine}` : `The next ${grouped(stop.unknownRows ?? 0)}`;
  const rest = stop.unknownToLine
    ? `${doubtful} may have been, all or none, and no later line was`
    : 'None from there on was';
  return [
    `Stopped (${stop.code}). ${stop.message}`,
    `Applied ${grouped(applied)} of ${counted(created + changed, 'change')}: every row before ${reached}. ${rest}`,
    ...(stop.code === 'id_reused' ? [] : ['Run the import again to finish it']),
  ];
}
