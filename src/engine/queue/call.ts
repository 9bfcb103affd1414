import type { Command, ItemKey } from '../../rules/commands.js';
import type { Decision } from '../../rules/decide.js';
import { LastunitError } from '../../rules/errors.js';
import type { Footprint } from '../../rules/lock-set.js';

export type Outcome = Decision | LastunitError;

/** One command on its way through the engine. */
export class PendingCommand {
  outcome: Outcome | undefined;
  /** How many commits that carried it may have happened. While above 0, it is never told that nothing was done. */
  inDoubtCommits = 0;
  /** What its deduction is known to touch. */
  footprint: Footprint | undefined;

  constructor(
    readonly command: Command,
    readonly call: Call,
  ) {}

  get itemKeys(): readonly ItemKey[] {
    const own = 'lines' in this.command ? this.command.lines : [];
    return this.footprint ? [...own, ...this.footprint.lines] : own;
  }

  /** Only the first outcome counts: the caller may have given up. */
  settle(outcome: Outcome): void {
    if (this.outcome) return;
    this.outcome = outcome;
    this.call.settled();
  }
}

/** The errors for commands that end without a decision. */
export class GivingUp {
  private unknown: LastunitError | undefined;
  private undone: LastunitError | undefined;

  constructor(
    private readonly why: string,
    private readonly cause?: unknown,
  ) {}

  errorFor({ inDoubtCommits }: PendingCommand): LastunitError {
    const { why, cause } = this;
    if (inDoubtCommits > 0) {
      const message = `${why}. The command may or may not have happened: send it again with the same id`;
      this.unknown ??= new LastunitError('outcome_unknown', message, { cause });
      return this.unknown;
    }
    this.undone ??= new LastunitError('unavailable', `${why}. Nothing was done`, { cause });
    return this.undone;
  }
}

/** The commands of one library call, which is answered when all of them have an outcome. */
export class Call {
  readonly entries: PendingCommand[];
  unwatch: (() => void) | undefined;
  /** Its neighbours among the open calls. */
  earlier: Call | undefined;
  later: Call | undefined;
  private open: number;

  constructor(
    commands: Command[],
    /** By `performance.now()`. */
    readonly deadlineAtMs: number,
    private readonly answer: (call: Call) => void,
  ) {
    this.entries = commands.map((command) => new PendingCommand(command, this));
    this.open = commands.length;
  }

  settled(): void {
    if (--this.open > 0) return;
    this.unwatch?.();
    this.answer(this);
  }

  giveUp(givingUp: GivingUp): void {
    for (const pending of this.entries) if (!pending.outcome) pending.settle(givingUp.errorFor(pending));
  }
}
