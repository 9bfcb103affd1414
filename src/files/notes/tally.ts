import { SAMPLE_MAX } from '../limits.js';
import { causeOf, type Note, type NoteKind } from './causes.js';

const EXAMPLES_MAX = 3;

export interface Remark {
  /** Left out for what concerns the whole file. */
  line?: number;
  /** Given only where several sheets are read. */
  sheet?: string;
  note: Note;
}

export interface RemarkGroup {
  kind: NoteKind;
  count: number;
  examples: Remark[];
}

/** `message` tells of the first of the group. */
export interface Warning extends RemarkGroup {
  message: string;
}

export interface SkippedRow extends Remark {
  line: number;
  reason: string;
}

export type Severity = 'problem' | 'refused' | 'skipped' | 'warning';

/** Hears of every remark, where a report keeps only totals and examples. */
export type RemarkListener = (severity: Severity, remark: Remark) => void;

/** Counts remarks by kind, and keeps the first few of each. */
class Tally {
  private readonly byKind = new Map<NoteKind, RemarkGroup>();

  add(remark: Remark): void {
    const { kind } = remark.note;
    const group = this.byKind.get(kind) ?? { kind, count: 0, examples: [] };
    this.byKind.set(kind, group);
    if (group.count++ < EXAMPLES_MAX) group.examples.push(remark);
  }

  get groups(): RemarkGroup[] {
    return [...this.byKind.values()];
  }
}

/** All that is found about one file, in bounded memory. */
export class Findings {
  readonly problems = new Tally();
  readonly warnings = new Tally();
  readonly skipped = { count: 0, sample: [] as SkippedRow[] };
  /** The sheet that is being read, where there are several. */
  sheet: string | undefined;

  constructor(private readonly listener?: RemarkListener) {}

  problem(line: number, note: Note): void {
    this.problems.add(this.tell('problem', line, note));
  }

  warn(line: number | undefined, note: Note): void {
    this.warnings.add(this.tell('warning', line, note));
  }

  skip(line: number, note: Note): void {
    const remark = this.tell('skipped', line, note);
    if (this.skipped.count++ < SAMPLE_MAX) this.skipped.sample.push({ ...remark, line, reason: causeOf(note) });
  }

  tell(severity: Severity, line: number | undefined, note: Note): Remark {
    const remark = { line, sheet: this.sheet, note };
    this.listener?.(severity, remark);
    return remark;
  }
}
