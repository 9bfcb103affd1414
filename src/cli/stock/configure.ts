import type { Command } from 'commander';
import { QUANTITY_MAX } from '../../rules/limits.js';
import {
  idOf,
  idOption,
  jsonLines,
  type LineFlags,
  linesOption,
  locationOption,
  reasonOption,
  send,
  usage,
} from '../by-hand.js';
import { stockCommand, wholeNumber } from '../options.js';

interface ConfigureFlags extends LineFlags {
  floor?: number;
  lowAt?: number | 'none';
  reason?: string;
}

export function addConfigure(program: Command): void {
  stockCommand(program, 'configure')
    .description("set items' floors and low marks")
    .argument('[sku...]')
    .option('--floor <n>', 'above 0 it is safety stock, and below 0 it allows backorders', wholeNumber(-QUANTITY_MAX))
    .option('--low-at <n|none>', 'the item is low when this many or fewer are for sale', (text) =>
      text === 'none' ? text : wholeNumber(0)(text),
    )
    .addOption(idOption())
    .addOption(locationOption())
    .addOption(linesOption())
    .addOption(reasonOption())
    .action((skus: string[], flags: ConfigureFlags) => {
      const { location, floor, lowAt, reason } = flags;
      if ((flags.lines === undefined) === (skus.length === 0)) throw usage('Give either SKUs or --lines');
      if ((flags.lines ?? floor ?? lowAt) === undefined) throw usage('Say what to set, with --floor or --low-at');
      const given = flags.lines === undefined ? skus.map((sku) => ({ sku })) : jsonLines(flags.lines);
      const lines = given.map((line) => ({
        location,
        floor,
        lowAt: lowAt === 'none' ? null : lowAt,
        ...(line as { sku: string }),
      }));
      return send(flags, 'configure', { id: idOf(flags), lines, reason });
    });
}
