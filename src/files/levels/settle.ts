import { QUANTITY_MAX } from '../../rules/limits.js';
import { note } from '../notes/causes.js';
import type { Findings } from '../notes/tally.js';
import type { LevelList } from './list.js';

export const POLICIES = {
  negatives: ['zero', 'skip'],
  repeats: ['sum', 'first', 'last', 'skip'],
  fractions: ['skip'],
} as const;

/** What each kind of doubtful row means. Where the user has not said, such a row is a problem. */
export type Policies = { [Name in keyof typeof POLICIES]?: (typeof POLICIES)[Name][number] };

/**
 * Applies the policies for repeats and then for negative levels, so that lots of -2 and 5 come to 3.
 * Gives a flag for each row that is left out.
 */
export function settle(list: LevelList, byName: Uint32Array, policies: Policies, findings: Findings): Uint8Array {
  const dropped = new Uint8Array(list.length);
  for (let start = 0, end = 1; start < list.length; start = end++) {
    while (end < list.length && list.compare(byName[start] as number, byName[end] as number) === 0) end++;
    if (end - start > 1) settleRepeats(list, byName.subarray(start, end), policies, findings, dropped);
  }
  for (let index = 0; index < list.length; index++) {
    const quantity = list.quantities[index] as number;
    if (!(quantity < 0) || dropped[index]) continue;
    const line = list.lines[index] as number;
    if (policies.negatives === 'zero') {
      findings.warn(line, note('zeroed', quantity));
      list.quantities[index] = 0;
    } else if (policies.negatives === 'skip') {
      findings.skip(line, note('negative', quantity));
      dropped[index] = 1;
    } else findings.problem(line, note('negative', quantity));
  }
  return dropped;
}

function settleRepeats(
  list: LevelList,
  rows: Uint32Array,
  { repeats }: Policies,
  findings: Findings,
  dropped: Uint8Array,
): void {
  const kept = rows[repeats === 'last' ? rows.length - 1 : 0] as number;
  const { sku, location, line: keptLine } = list.at(kept);
  for (const index of rows) {
    if (index === kept) continue;
    const line = list.lines[index] as number;
    if (repeats) dropped[index] = 1;
    if (!repeats) findings.problem(line, note('repeat', sku, location, keptLine));
    else if (repeats !== 'sum') findings.skip(line, note('superseded', sku, location, keptLine));
    else {
      findings.warn(line, note('summed', sku, location, keptLine));
      const sum = (list.quantities[kept] as number) + (list.quantities[index] as number);
      if (Math.abs(sum) > QUANTITY_MAX) findings.problem(line, note('overLimit', String(sum)));
      list.quantities[kept] = sum;
    }
  }
  if (repeats === 'skip') {
    findings.skip(keptLine, note('superseded', sku, location, list.lines[rows[1] as number] as number));
    dropped[kept] = 1;
  }
}
