import type { Command } from 'commander';
import {
  allowShortOption,
  idOf,
  type LineFlags,
  linesCommand,
  linesOf,
  reasonOption,
  send,
  usage,
} from '../by-hand.js';
import { wholeNumber } from '../options.js';

interface CountFlags extends LineFlags {
  ifVersion?: number;
  asOfVersion?: number;
  allowShort?: boolean;
  reason?: string;
}

export function addCount(program: Command): void {
  linesCommand(program, 'count', 'onHand')
    .description('set what is on hand')
    .option('--if-version <n>', 'only if nothing has moved since this version', wholeNumber(0))
    .option('--as-of-version <n>', 'counted at this version, so keep the sales made since', wholeNumber(0))
    .addOption(allowShortOption())
    .addOption(reasonOption())
    .action((pairs: string[], flags: CountFlags) => {
      const { ifVersion, asOfVersion, reason, allowShort } = flags;
      const lines = linesOf(pairs, 'onHand', flags).map((line) => ({ ifVersion, asOfVersion, ...line }));
      if (lines.length > 1 && (ifVersion ?? asOfVersion) !== undefined) {
        throw usage('A version belongs to one item. Count one at a time, or give each its own in --lines');
      }
      return send(flags, 'count', { id: idOf(flags), lines, reason, allowShort });
    });
}
