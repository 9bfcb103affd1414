import type { Command } from 'commander';
import { allowShortOption, idOf, type LineFlags, linesCommand, linesOf, reasonOption, send } from '../by-hand.js';

export function addAdjust(program: Command): void {
  linesCommand(program, 'adjust', 'delta')
    .description('add to what is available, or with a negative number take from it')
    .addOption(allowShortOption())
    .addOption(reasonOption())
    .action((pairs: string[], flags: LineFlags & { reason?: string; allowShort?: boolean }) => {
      const { reason, allowShort } = flags;
      return send(flags, 'adjust', { id: idOf(flags), lines: linesOf(pairs, 'delta', flags), reason, allowShort });
    });
}
