import { type Command, InvalidArgumentError } from 'commander';
import { HOLD_SECONDS_MAX } from '../../rules/limits.js';
import { idOf, type LineFlags, linesCommand, linesOf, send } from '../by-hand.js';
import { wholeNumber } from '../options.js';
import { addSourcing, type Limits, limited, ownerLimitOption, type SourcingFlags } from './cart-flags.js';

interface DeductFlags extends LineFlags, SourcingFlags {
  holdSeconds?: number;
  owner?: string;
  ownerLimit?: Limits;
  metadata?: Record<string, string>;
}

export function addDeduct(program: Command): void {
  addSourcing(linesCommand(program, 'deduct', 'quantity'))
    .description('take all the lines or none')
    .option('--hold-seconds <n>', 'hold the units until confirm, cancel or expiry', wholeNumber(1, HOLD_SECONDS_MAX))
    .option('--owner <name>', 'who the units are for')
    .addOption(ownerLimitOption())
    .option('--metadata <key=value>', 'a reference of your own; may be repeated', addPair)
    .action((pairs: string[], flags: DeductFlags) => {
      const { owner, holdSeconds, from, split, shipLater, metadata } = flags;
      const lines = limited(linesOf(pairs, 'quantity', flags), flags.ownerLimit);
      return send(flags, 'deduct', { id: idOf(flags), lines, owner, holdSeconds, from, split, shipLater, metadata });
    });
}

function addPair(text: string, pairs: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 0) throw new InvalidArgumentError('It must be a key and a value, as in: channel=web');
  return { ...pairs, [text.slice(0, at)]: text.slice(at + 1) };
}
