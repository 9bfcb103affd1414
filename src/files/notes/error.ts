import { LastunitError } from '../../rules/errors.js';
import { MIB } from '../limits.js';
import { type Measure, type Note, note } from './causes.js';
import type { Findings, RemarkGroup } from './tally.js';
import { problemsText } from './text.js';

/** A file that cannot be used as it is. Nothing has been written. */
export class FileError extends LastunitError {
  constructor(
    readonly problems: RemarkGroup[],
    message: string = problemsText(problems),
  ) {
    super(problems[0]?.kind === 'tooLarge' ? 'too_large' : 'invalid_file', message);
  }
}

export const invalidFile = (cause: Note, line?: number): FileError =>
  new FileError([{ kind: cause.kind, count: 1, examples: [{ line, note: cause }] }]);

export const tooLarge = (measure: Measure, limit: number): FileError =>
  invalidFile(note('tooLarge', measure, limit % MIB === 0 ? `${limit / MIB} MiB` : String(limit)));

/** Throws if any row has a problem, or if rows were skipped and none is left. */
export function throwIfUnusable({ problems, skipped }: Findings, rowsKept: number): void {
  if (problems.groups.length > 0) throw new FileError(problems.groups);
  const [first] = skipped.sample;
  if (rowsKept > 0 || !first) return;
  const examples = [{ note: note('allSkipped') }, { line: first.line, note: first.note }];
  throw new FileError([{ kind: 'allSkipped', count: 1, examples }]);
}
