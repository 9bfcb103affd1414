import { type FileHandle, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../db/failure.js';
import type { ArchiveRecord } from '../engine/stock.js';
import { LastunitError } from '../rules/errors.js';
import { type StockFlags, stockCommand, withStock } from './options.js';
import { counted, print } from './output.js';

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

function ageMs(text: string): number {
  const [, number, unit = ''] = /^(\d{1,6})([dhms])$/.exec(text) ?? [];
  if (!number)
    throw new InvalidArgumentError('It must be a whole number and a unit: d, h, m for minutes or s, as in 400d.');
  return Number(number) * (UNIT_MS[unit] as number);
}

/** Opens the file to add to it. It names customers, so only its owner may read a new one. */
async function openArchive(path: string): Promise<FileHandle> {
  const file = await open(path, 'a+', 0o600).catch((error: unknown) => {
    throw new LastunitError(
      'invalid_request',
      `The archive cannot be written: ${messageOf(error)}. Nothing was pruned`,
      { field: 'archive' },
    );
  });
  // A run that was killed may have left half a line. Its rows are still there, and are written again.
  const { size } = await file.stat();
  if (size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer.toString() !== '\n')
    await file.appendFile('\n');
  // A new file survives a power cut only once its folder is flushed too. Windows can open no folder.
  if (process.platform !== 'win32') {
    const folder = await open(dirname(path));
    await folder.sync().finally(() => folder.close());
  }
  return file;
}

async function append(file: FileHandle, records: ArchiveRecord[]): Promise<void> {
  try {
    await file.appendFile(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
    await file.sync();
  } catch (error) {
    throw new LastunitError(
      'unavailable',
      `The archive cannot be written: ${messageOf(error)}. Only what it already has was pruned, and another run does the rest`,
    );
  }
}

interface PruneFlags extends StockFlags {
  olderThan: number;
  archive?: string;
  dryRun?: boolean;
}

export function addPrune(program: Command): void {
  stockCommand(program, 'prune')
    .description('remove old movements, adjustments, counts and finished deductions. A pruned id can deduct again')
    .requiredOption('--older-than <age>', 'such as 400d: longer than any return or retry can take', ageMs)
    .option('--archive <file>', 'add what is removed to this file first, as JSON lines')
    .option('--dry-run', 'count what would be removed, and change nothing')
    .action(async (flags: PruneFlags) => {
      const { olderThan, dryRun } = flags;
      const file = flags.archive === undefined || dryRun ? undefined : await openArchive(flags.archive);
      const archive = file && ((records: ArchiveRecord[]): Promise<void> => append(file, records));
      const before = new Date(Date.now() - olderThan);
      const report = await withStock(flags, (stock) => stock.prune({ before, archive, dryRun })).finally(() =>
        file?.close(),
      );
      const { movements, changes, deductions } = report;
      const removed = `${counted(movements, 'movement')}, ${counted(deductions, 'deduction')} and ${counted(changes, 'change')}`;
      print(flags, report, [`${dryRun ? 'Would remove' : 'Removed'} ${removed} from before ${report.before}`]);
    });
}
