// The rules' door: what a command locks, and what it does.

import type { Behaviour, Decision } from './commands/definition.js';
import { COMMANDS, type Command } from './commands/index.js';
import { INTERNAL_COMMANDS } from './commands/internal.js';
import { checkItemsOf, damageAmong } from './damage.js';
import { type Footprint, LockSet } from './lock-set.js';
import { isOpen, isOverdue } from './shared/lifecycle.js';
import type { UnitOfWork } from './unit-of-work.js';

export type { Command, Decision };

const BEHAVIOURS: { [Type in Command['type']]: Behaviour<Extract<Command, { type: Type }>> } = {
  ...COMMANDS,
  ...INTERNAL_COMMANDS,
};

const behaviourOf = ({ type }: Command): Behaviour<Command> => BEHAVIOURS[type] as Behaviour<Command>;

export function addLocks(locks: LockSet, command: Command, footprint?: Footprint): void {
  behaviourOf(command).lock(command, locks);
  if (footprint) locks.addLines(footprint.lines, footprint.owner);
}

/** The rows that a command may change through the deduction that it names, as that deduction now stands. */
export function footprintOf(unit: UnitOfWork, command: Command): Footprint | undefined {
  const deduction = 'deductionId' in command ? unit.deductions.get(command.deductionId) : undefined;
  if (!deduction) return undefined;
  // Only an erasure rewrites a deduction that has ended. Its items' locks keep pruning from removing it meanwhile.
  if (!isOpen(deduction)) return command.type === 'forget' ? { lines: deduction.lines, owner: null } : undefined;
  // Whatever the command, an overdue hold is released first, and nothing else can then happen to it.
  if (isOverdue(deduction, unit.nowMs)) return { lines: deduction.lines, owner: deduction.owner };
  return behaviourOf(command).footprint?.(command, deduction);
}

/** Applies one command, whose rows must all be locked. It throws a `LastunitError` only before it changes anything. */
export function decide(unit: UnitOfWork, command: Command): Decision {
  const deduction = 'deductionId' in command ? unit.deductions.get(command.deductionId) : undefined;
  const footprint = deduction && footprintOf(unit, command);
  // Damage must be found before the first line has moved.
  if (unit.damaged) {
    const locks = new LockSet();
    addLocks(locks, command, footprint);
    const damage = damageAmong(unit, locks);
    if (damage) throw damage;
  }
  if (footprint) checkItemsOf(unit, deduction);
  return behaviourOf(command).decide(unit, command);
}
