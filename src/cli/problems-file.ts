import { closeSync, openSync, statSync, writeSync } from 'node:fs';
import { stringify } from 'csv-stringify/sync';
import { causeOf } from '../files/notes/causes.js';
import type { RemarkListener } from '../files/notes/tally.js';
import { cellOfName } from '../files/table/cells.js';
import { LastunitError } from '../rules/errors.js';

const ROWS_PER_WRITE = 1000;

/** Runs `work` with a listener that saves all that is said about the rows of `source` as CSV at `path`. */
export async function withProblemsFile<Result>(
  path: string | undefined,
  source: string,
  work: (listener?: RemarkListener) => Promise<Result>,
): Promise<Result> {
  if (path === undefined) return work();
  const descriptor = create(path, source);
  const rows: unknown[][] = [['line', 'sheet', 'severity', 'kind', 'message']];
  const flush = (): number => writeSync(descriptor, stringify(rows.splice(0), { quoted_string: true }));
  try {
    // Excel needs the byte order mark to read UTF-8.
    writeSync(descriptor, '\ufeff');
    return await work((severity, { line, sheet = '', note }) => {
      if (rows.push([line, cellOfName(sheet), severity, note.kind, causeOf(note)]) === ROWS_PER_WRITE) flush();
    });
  } finally {
    flush();
    closeSync(descriptor);
  }
}

function create(path: string, source: string): number {
  try {
    const [target, input] = [path, source].map((file) => statSync(file, { throwIfNoEntry: false }));
    if (target && target.ino === input?.ino && target.dev === input.dev) throw new Error('it is the file to be read');
    return openSync(path, 'w');
  } catch (error) {
    throw new LastunitError('invalid_usage', `Cannot save the problems as ${path}: ${(error as Error).message}`);
  }
}
