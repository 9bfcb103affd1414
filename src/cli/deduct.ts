import type { Command } from 'commander';
import { quoted } from '../files/problems.js';
import type { DeductLine } from '../rules/api.js';
import { HOLD_SECONDS_MAX } from '../rules/limits.js';
import { idOf, type LineFlags, linesCommand, linesOf, send, usage } from './by-hand.js';
import { wholeNumber } from './options.js';

/** A limit with no SKU is for every line. */
type Limits = Map<string | undefined, number>;

interface DeductFlags extends LineFlags {
  holdSeconds?: number;
  owner?: string;
  ownerLimit?: Limits;
}

export function addDeduct(program: Command): void {
  linesCommand(program, 'deduct', 'quantity')
    .description('take all the lines or none')
    .option('--hold-seconds <n>', 'hold the units until confirm, cancel or expiry', wholeNumber(1, HOLD_SECONDS_MAX))
    .option('--owner <name>', 'who the units are for')
    .option(
      '--owner-limit <[sku=]n>',
      'the most that the owner may have of each SKU, or of one; may be repeated',
      addLimit,
    )
    .action((pairs: string[], flags: DeductFlags) => {
      const { owner, holdSeconds, ownerLimit = new Map() } = flags;
      const lines = limited(linesOf(pairs, 'quantity', flags), ownerLimit);
      return send(flags, 'deduct', { id: idOf(flags), lines, owner, holdSeconds });
    });
}

function addLimit(text: string, limits: Limits = new Map()): Limits {
  const at = text.lastIndexOf('=');
  return limits.set(at < 0 ? undefined : text.slice(0, at), wholeNumber(0)(text.slice(at + 1)));
}

function limited(lines: DeductLine[], limits: Limits): DeductLine[] {
  const stray = [...limits.keys()].find((sku) => sku !== undefined && !lines.some((line) => line.sku === sku));
  if (stray !== undefined) throw usage(`--owner-limit names ${quoted(stray)}, which is not among the lines`);
  return lines.map((line) => ({ ownerLimit: limits.get(line.sku) ?? limits.get(undefined), ...line }));
}
