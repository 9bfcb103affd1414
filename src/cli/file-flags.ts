import { type Command, InvalidArgumentError } from 'commander';
import type { Role } from '../files/notes/causes.js';
import { FileError } from '../files/notes/error.js';
import type { RemarkListener, SkippedRow, Warning } from '../files/notes/tally.js';
import { flagAdvice, problemsText, remarkText } from '../files/notes/text.js';
import { quoted } from '../files/problems.js';
import type { Reading, ReadOptions } from '../files/table/read.js';
import { type StockFlags, setting, stockCommand } from './options.js';
import { listing } from './output.js';

export type FileFlags = StockFlags &
  Pick<ReadOptions, 'encoding' | 'sheet' | 'location' | 'decimalMark'> &
  Partial<Record<`${Role}Column`, string | false>> & { problems?: string };

const IGNORED_SHOWN_MAX = 20;

/** Adds a command that reads a CSV or XLSX file with these columns. */
export function fileCommand(program: Command, name: string, roles: Role[]): Command {
  const command = stockCommand(program, name)
    .argument('<file>', 'a CSV or XLSX file')
    .addOption(setting('--encoding <name>', 'of a CSV file that is not UTF-8, such as gbk or windows-1252'))
    .addOption(setting('--sheet <name>', 'of a workbook that has several'))
    .addOption(setting('--decimal-mark <mark>', 'settles what 1,000 and 1.000 mean').choices(['.', ',']))
    .addOption(setting('--location <name>', 'for rows that name none'))
    .option('--problems <file>', 'save every problem, warning and skipped row as CSV');
  for (const role of roles)
    command.addOption(setting(`--${role}-column <header>`, `the ${role} column, if it is not found`));
  return command.option('--no-location-column', 'read no column as the location');
}

/** Names between commas. One that has a comma of its own stands in double quotes, and so does the empty one. */
export function nameList(text: string): string[] {
  const names = (text.match(/\s*"[^"]*"|[^,]+/g) ?? []).map((name) => name.trim()).filter(Boolean);
  if (names.length > 0) return names.map((name) => name.replace(/^"(.*)"$/, '$1'));
  throw new InvalidArgumentError('It must be names between commas, such as Berlin,Paris.');
}

export function readOptions(flags: FileFlags, roles: Role[]): ReadOptions {
  const { encoding, sheet, location, decimalMark } = flags;
  const columns = Object.fromEntries(roles.map((role) => [role, flags[`${role}Column`]]));
  return { encoding, sheet, location, decimalMark, columns };
}

/** Runs a command's work on its file. Problems are saved if that is asked for, and name only this command's flags. */
export async function withFile<Result>(
  command: Command,
  work: (onRemark?: RemarkListener) => Promise<Result>,
): Promise<Result> {
  const { withProblemsFile } = await import('./problems-file.js');
  const { problems } = command.opts<FileFlags>();
  const hasFlag = (flag: string): boolean =>
    !(flag === 'problems' && problems) && command.options.some(({ long }) => long === `--${flag}`);
  return withProblemsFile(problems, command.args[0] as string, work).catch((error: unknown) => {
    throw error instanceof FileError ? new FileError(error.problems, problemsText(error.problems, hasFlag)) : error;
  });
}

export function readingLines({ format, columns, locationColumns, alsoRead, ignored }: Reading): string[] {
  const list = (titles: string[]): string => titles.map(quoted).join(', ');
  const read = [
    ...Object.entries(columns).map(([role, title]) => `${role} from ${quoted(title)}`),
    ...(locationColumns.length > 0 ? [`the quantities at ${list(locationColumns)}`] : []),
    ...(alsoRead.length > 0 ? [`and also ${list(alsoRead)}`] : []),
  ];
  const more = ignored.length > IGNORED_SHOWN_MAX ? ` and ${ignored.length - IGNORED_SHOWN_MAX} more` : '';
  return [
    `Read ${format ? `an export of ${format}: ` : ''}${read.join(', ')}`,
    ...(ignored.length > 0 ? [`Ignored ${list(ignored.slice(0, IGNORED_SHOWN_MAX))}${more}`] : []),
  ];
}

export const skippedListing = (rows: SkippedRow[], total: number): string[] =>
  listing(
    'Skipped rows:',
    rows.map(({ line, sheet, reason }) => `line ${line}${sheet ? ` of ${quoted(sheet)}` : ''}: ${reason}`),
    total,
  );

export const warningListing = (warnings: Warning[]): string[] =>
  warnings.flatMap(({ count, examples }, index) => {
    const entries = examples.map((remark, at) => remarkText(remark) + (at === 0 ? flagAdvice(remark.note) : ''));
    return listing('Warnings:', entries, count).slice(index === 0 ? 0 : 1);
  });
