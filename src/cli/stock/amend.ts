import type { Command } from 'commander';
import { HOLD_SECONDS_MAX } from '../../rules/limits.js';
import { hasLines, idOf, type LineFlags, linesCommand, linesOf, send, usage } from '../by-hand.js';
import { wholeNumber } from '../options.js';
import { type Limits, limited, ownerLimitOption } from './cart-flags.js';

interface AmendFlags extends LineFlags {
  holdSeconds?: number;
  ifRevision?: number;
  ownerLimit?: Limits;
}

export function addAmend(program: Command): void {
  linesCommand(program, 'amend', 'quantity', ['<deduction>', "the deduction's id"])
    .description('replace the whole cart of a deduction, or restart its hold')
    .option('--hold-seconds <n>', 'restart the hold from now', wholeNumber(1, HOLD_SECONDS_MAX))
    .option('--if-revision <n>', 'only if the deduction is at this revision', wholeNumber(1))
    .addOption(ownerLimitOption())
    .action((deductionId: string, pairs: string[], flags: AmendFlags) => {
      const { holdSeconds, ifRevision, ownerLimit } = flags;
      const lines = hasLines(pairs, flags) ? limited(linesOf(pairs, 'quantity', flags), ownerLimit) : undefined;
      if (!lines && ownerLimit) throw usage('--owner-limit needs the whole cart, as in: mug 2 plate 6');
      if (!lines && !holdSeconds) throw usage('Give the whole new cart, as in: mug 2 plate 6. Or give --hold-seconds');
      return send(flags, 'amend', { id: idOf(flags), deductionId, lines, holdSeconds, ifRevision });
    });
}
