import { quoted } from '../problems.js';
import { causeOf, FAULTS, type Note, type RowFault } from './causes.js';
import { type Choice, choicesFor } from './choices.js';
import type { Findings, Remark, RemarkGroup, Warning } from './tally.js';

const CHOICES_SHOWN_MAX = 6;

/** Says whether the running command has a flag, so that a message never names one that it lacks. */
export type HasFlag = (flag: string) => boolean;

function flagText({ flag, value }: Choice): string {
  if (value === true) return `--${flag}`;
  if (value === undefined) return `--${flag} HEADER`;
  return `--${flag} ${/^[\w-]+$/.test(value) ? value : quoted(value)}`;
}

/** The flags that settle a note, as a sentence to follow another, or nothing. */
export function flagAdvice(note: Note, hasFlag: HasFlag = () => true): string {
  const choices = choicesFor(note).filter(({ flag }) => hasFlag(flag));
  const flags = choices.slice(0, CHOICES_SHOWN_MAX).map(flagText);
  if (flags.length === 0) return '';
  if (note.kind === 'noHeader') return `. Add a header row, or pass ${flags.join(' and ')}`;
  const [sheet] = note.kind === 'severalSheets' ? note.values[0] : [];
  const place = sheet
    ? `. With --sheet, ${flagText({ flag: 'location', value: sheet })} makes its name the location`
    : '';
  return `. Pass ${flags.join(' or ')}${place}`;
}

export function remarkText({ line, sheet, note }: Remark): string {
  const place = line === undefined ? '' : `Line ${line}${sheet ? ` of ${quoted(sheet)}` : ''}: `;
  return place + causeOf(note);
}

/** Examples come first and totals last, where a terminal leaves them in view. */
export function problemsText(groups: RemarkGroup[], hasFlag: HasFlag = () => true): string {
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  const examples = groups.flatMap((group) => group.examples).sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const totals = groups.map(({ kind, count, examples: [first] }) => {
    const [plural, mend] = FAULTS[kind as RowFault] ?? [];
    const advice = (mend ? `. ${mend}` : '') + (first ? flagAdvice(first.note, hasFlag) : '');
    return total === 1 ? advice : `  ${plural}: ${count.toLocaleString('en-US')}${advice}`;
  });
  const lines = examples.map(remarkText);
  if (total === 1) return `${lines.join('. ')}${totals[0]}`;
  const rest = total > examples.length && hasFlag('problems') ? ['Pass --problems FILE to save them all as CSV'] : [];
  return [...lines, `The file has ${total.toLocaleString('en-US')} problems:`, ...totals, ...rest].join('\n');
}

export const warningsOf = ({ warnings }: Findings): Warning[] =>
  warnings.groups.map((group) => ({ ...group, message: remarkText(group.examples[0] as Remark) }));
