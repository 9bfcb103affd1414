import { decide, footprintOf } from '../../rules/decide.js';
import { LastunitError } from '../../rules/errors.js';
import type { LockSet } from '../../rules/lock-set.js';
import { emptySearch, type HoldSearch, mayYieldToExpiry } from '../../rules/overdue.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import type { Decided, Entry, Outcome } from './strategy.js';

/** The answers of one transaction may hold this many lines. The commands after that wait for the next. */
const ANSWER_LINES_MAX = 50_000;

export const answerLines = (outcome: Outcome): number => ('deduction' in outcome ? outcome.deduction.lines.length : 0);

/**
 * Decides commands in order. Undefined if some turned out to need rows that are not locked: their entries then
 * remember those rows, and the transaction must start again.
 */
export function decideBatch<Of extends Entry>(
  unit: UnitOfWork,
  locks: LockSet,
  entries: readonly Of[],
): Decided<Of> | undefined {
  const decided: Decided<Of> = [];
  let [complete, lines] = [true, 0];
  for (const entry of entries) {
    const outcome = outcomeOf(unit, locks, entry);
    if (outcome) decided.push([entry, outcome]);
    else complete = false;
    lines += outcome ? answerLines(outcome) : (entry.footprint?.lines.length ?? 0);
    if (lines >= ANSWER_LINES_MAX) break;
  }
  return complete ? decided : undefined;
}

function outcomeOf(unit: UnitOfWork, locks: LockSet, entry: Entry): Outcome | undefined {
  try {
    const footprint = footprintOf(unit, entry.command);
    if (!footprint || locks.covers(footprint)) return decide(unit, entry.command);
    entry.footprint = footprint;
    return undefined;
  } catch (error) {
    // The rules throw these before they change anything, so the other commands can go on.
    if (error instanceof LastunitError) return error;
    throw error;
  }
}

/** The refusals that releasing overdue holds could change, and where to look for those holds. */
export function yieldingRefusals<Of extends Entry>(
  unit: UnitOfWork,
  decided: Decided<Of>,
): { entries: Of[]; search: HoldSearch } {
  const [entries, search]: [Of[], HoldSearch] = [[], emptySearch()];
  for (const [entry, outcome] of decided) {
    if ('ok' in outcome && mayYieldToExpiry(unit, entry.command, outcome, search)) entries.push(entry);
  }
  return { entries, search };
}
