// The flags that `deduct` shares with `amend` and `check`.
import { type Command, Option } from 'commander';
import { quoted } from '../../files/problems.js';
import type { DeductLine } from '../../rules/api.js';
import type { Split } from '../../rules/requests.js';
import { usage } from '../by-hand.js';
import { nameList, wholeNumber } from '../options.js';

export interface SourcingFlags {
  from?: string[];
  split?: Split;
  shipLater?: boolean;
}

export const addSourcing = (command: Command): Command =>
  command
    .addOption(
      new Option('--from <a,b>', 'fill the lines that name no location from these, best first')
        .argParser(nameList)
        .conflicts('location'),
    )
    .addOption(
      new Option('--split <way>', 'whether several of them may serve the cart').choices(['allow', 'avoid', 'never']),
    )
    .option('--ship-later', 'keep the units held until they are shipped, which also allows backorders');

/** A limit with no SKU is for every line. */
export type Limits = Map<string | undefined, number>;

export const ownerLimitOption = (): Option =>
  new Option(
    '--owner-limit <[sku=]n>',
    'the most that the owner may have of each SKU, or of one; may be repeated',
  ).argParser(addLimit);

function addLimit(text: string, limits: Limits = new Map()): Limits {
  const at = text.lastIndexOf('=');
  return limits.set(at < 0 ? undefined : text.slice(0, at), wholeNumber(0)(text.slice(at + 1)));
}

export function limited(lines: DeductLine[], limits: Limits = new Map()): DeductLine[] {
  const stray = [...limits.keys()].find((sku) => sku !== undefined && !lines.some((line) => line.sku === sku));
  if (stray !== undefined) throw usage(`--owner-limit names ${quoted(stray)}, which is not among the lines`);
  return lines.map((line) => ({ ownerLimit: limits.get(line.sku) ?? limits.get(undefined), ...line }));
}
