// What the deductions say, with their amendments and shipments. The ledger adds, and these subtract.
import { hasPossibleState, isPlaceholderDeduction } from '../../rules/damage.js';
import type { DeductionRecord, StepRecord } from '../../rules/records.js';
import { isOpen, shipsLater, stillOut } from '../../rules/shared/lifecycle.js';
import { dueOf, FACTS, itemName } from './facts.js';
import { type Findings, runAmount, type Tally } from './tally.js';

export function auditDeduction(deduction: DeductionRecord, steps: readonly StepRecord[], findings: Findings): void {
  const { id, state, owner, expiresMs, lines, details } = deduction;
  const { tally, scope } = findings;
  if (isPlaceholderDeduction(deduction)) {
    findings.placeholder('deductions', [id]);
    return;
  }
  if (!hasPossibleState(deduction))
    findings.note(`deduction ${JSON.stringify(id)} cannot be in the state ${JSON.stringify(state)}`, true);
  const settled = scope.isSettled(id);
  if (!settled && steps.length !== (details?.steps ?? 0)) {
    findings.problem(
      'deduction',
      id,
      `has had ${details?.steps} amendments and shipments, of which ${steps.length} are on record`,
    );
  }
  for (const line of lines) {
    const { key, held } = line;
    if (held > stillOut(line) || (held > 0 && !isOpen(deduction))) {
      findings.problem('deduction', id, `has more of ${itemName(key)} returned or held than it can have`);
    }
    if (!settled) tally.add(FACTS.returned, id, key, 0, -line.returned);
    if (!settled) tally.add(FACTS.shipped, id, key, 0, -line.shipped);
    if (state === 'held') tally.add(FACTS.due, id, key, dueOf(expiresMs, owner), -1);
    tally.add(FACTS.heldByLines, key, key, 0, held);
    if (shipsLater(deduction)) tally.add(FACTS.heldToShip, key, key, 0, held);
    if (owner !== null && isOpen(deduction)) tally.add(FACTS.owned, owner, line.sku, 0, -stillOut(line));
  }
  for (const step of steps) {
    if (step.kind === 'ship' && !settled)
      for (const { key, quantity } of step.lines) tally.add(FACTS.shipped, id, key, 0, quantity);
  }
  if (scope.admits(deduction)) subtractMovements(deduction, steps, tally);
}

/** The movements that the deduction must have made, but for those of its returns. */
function subtractMovements(deduction: DeductionRecord, steps: readonly StepRecord[], tally: Tally): void {
  const { id, state, createdMs, expiresMs, lines } = deduction;
  const taken = expiresMs === null ? FACTS.deduct : FACTS.hold;
  for (const line of lines) {
    const { key, quantity, serial, serials } = line;
    tally.add(taken, id, key, createdMs, -quantity);
    if (!serials) tally.add(FACTS.numbers, id, key, 0, -runAmount(serial, quantity));
    else for (const run of serials) tally.add(FACTS.numbers, id, key, 0, -runAmount(...run));
    tally.add(FACTS.holding, id, key, 0, -line.held);
    if (state === 'cancelled') tally.add(FACTS.cancel, id, key, 0, -stillOut(line));
    if (state === 'expired') tally.add(FACTS.expire, id, key, 0, -stillOut(line));
  }
  for (const step of steps) {
    for (const { key, quantity, cut = [] } of step.lines) {
      tally.add(FACTS[step.kind], id, key, step.id, -quantity);
      // What an amendment added was not taken at the start, and what it cut was.
      if (step.kind === 'amend') tally.add(taken, id, key, createdMs, quantity);
      for (const run of cut) tally.add(FACTS.numbers, id, key, 0, -runAmount(...run));
    }
  }
}
