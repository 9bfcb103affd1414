import type { Problem } from '../api.js';
import type { Role } from '../token.js';
import { itemName } from './format.js';
import { t } from './language.js';

/** A problem in the user's language. `role` is the one that the refused request needs. */
export function explain(problem: Problem, role?: Role): string {
  const { refusal } = problem;
  if (refusal.code === 'insufficient_stock' && refusal.shortages) {
    return refusal.shortages.map((line) => t.shortage(itemName(line), line.available, line.requested)).join(' ');
  }
  if (refusal.code === 'exceeds_deducted') {
    return refusal.lines.map((line) => t.returnable(itemName(line), line.returnable)).join(' ');
  }
  if (refusal.code === 'exceeds_held' && refusal.lines.length > 0) {
    return refusal.lines.map((line) => t.shippable(itemName(line), line.held)).join(' ');
  }
  if (refusal.code === 'unknown_sku' && refusal.items) return t.unknownItems(refusal.items.map(itemName).join(', '));
  if (problem.code === 'forbidden' && role) return t.token.needs(t.roles[role]);
  // The service names a field by its path in the request, such as `lines[0].sku`.
  const { field = '', cause = '' } = problem.fields as { field?: string; cause?: string };
  const label = problem.code === 'invalid_request' ? t.fields[field.split('.').at(-1) as string] : undefined;
  if (label) return t.invalidField(label);
  // A fault that no retry mends comes as `unavailable`, with its own code as the cause.
  return t.problems[cause] ?? t.problems[problem.code] ?? t.otherProblem(problem.code, problem.message);
}
