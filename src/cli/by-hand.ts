import { randomUUID } from 'node:crypto';
import { type Command, Option } from 'commander';
import type { Stock } from '../engine/stock.js';
import { itemName, quoted } from '../files/problems.js';
import type { CommandType, Requests } from '../rules/api.js';
import { LastunitError } from '../rules/errors.js';
import type { ItemRef } from '../rules/requests.js';
import type { ChangeResult, Deduction, DeductionLine, DeductionResult, Item } from '../rules/results.js';
import { EXIT } from './exit.js';
import { type StockFlags, setting, stockCommand, withStock } from './options.js';
import { print } from './output.js';
import { refusalWords } from './stock/refusal-words.js';

export interface LineFlags extends StockFlags {
  id?: string;
  location?: string;
  lines?: string;
}

export const locationOption = (): Option => setting('--location <name>', 'where the item is kept');

export const reasonOption = (): Option => new Option('--reason <text>', 'kept with each movement');

export const idOption = (): Option => new Option('--id <id>', 'makes the command safe to repeat (default: a new UUID)');

export const linesOption = (): Option =>
  new Option('--lines <json>', 'the lines as the HTTP API takes them, in place of the arguments');

export const allowShortOption = (): Option =>
  new Option('--allow-short', 'record the level even if it is less than orders hold');

/** Adds a command that takes SKUs, each followed by a number. `leading` names an argument that comes before them. */
export function linesCommand(program: Command, name: string, amount: string, leading?: [string, string]): Command {
  const command = stockCommand(program, name);
  if (leading) command.argument(...leading);
  return command
    .argument(`[sku ${amount}...]`, 'one or more pairs, as in: mug 2 plate 6')
    .addOption(idOption())
    .addOption(locationOption())
    .addOption(linesOption());
}

export const usage = (message: string): LastunitError => new LastunitError('invalid_request', message);

export const hasLines = (pairs: string[], { lines }: LineFlags): boolean => pairs.length > 0 || lines !== undefined;

/** The lines in the arguments or in `--lines`. They are validated with the rest of the request. */
export function linesOf<Field extends string>(
  pairs: string[],
  field: Field,
  { location, lines }: LineFlags,
): (ItemRef & Record<Field, number>)[] {
  if (lines !== undefined && pairs.length > 0) throw usage('Give the lines as pairs or with --lines, not both');
  const parsed = lines === undefined ? pairsOf(pairs, field) : jsonLines(lines);
  return parsed.map((line) => ({ location, ...line }) as ItemRef & Record<Field, number>);
}

function pairsOf(words: string[], field: string): object[] {
  if (words.length === 0 || words.length % 2 === 1)
    throw usage('Give each SKU and then its number, as in: mug 2 plate 6');
  return Array.from({ length: words.length / 2 }, (_, index) => {
    const [sku = '', amount = ''] = words.slice(index * 2);
    if (/^[+-]?\d+$/.test(amount)) return { sku, [field]: Number(amount) };
    const advice = /\d[.,]\d/.test(amount) ? '. Use digits alone, and count in the smallest unit' : '';
    throw usage(`${quoted(amount)}, after the SKU ${quoted(sku)}, is not a whole number${advice}`);
  });
}

export function jsonLines(text: string): object[] {
  try {
    const lines: unknown = JSON.parse(text);
    if (Array.isArray(lines)) return lines;
  } catch {}
  throw usage('--lines must be a JSON list, as in: [{"sku": "mug", "location": "berlin", "quantity": 2}]');
}

export const idOf = ({ id }: LineFlags): string => id ?? randomUUID();

/** Runs one command and prints its result, with its id, which the user may not have chosen. */
export async function send<Type extends CommandType>(
  flags: StockFlags,
  type: Type,
  request: Requests[Type],
): Promise<void> {
  const { validate } = await import('../rules/validate.js');
  validate(type, request);
  const { id } = request;
  await withStock(flags, async (stock) => {
    const call = stock[type] as (request: Requests[Type]) => Promise<ChangeResult | DeductionResult>;
    const result = await call.call(stock, request).catch((error: unknown) => {
      if (!(error instanceof LastunitError) || error.code !== 'outcome_unknown') throw error;
      const how = 'lines' in request ? ` with --id ${quoted(id)}` : '';
      throw new LastunitError(error.code, `${error.message}. Run the command again${how}`, { cause: error });
    });
    if (!result.ok) return refuse(flags, { ...result, id, message: refusalWords(type, result) });
    if (flags.json) return print(flags, { ...result, id }, []);
    const details = 'deduction' in result ? deductionText(result.deduction) : await levelsText(stock, request);
    print(flags, result, [`${result.replayed ? 'Already done' : 'Done'}: ${quoted(id)}`, ...details]);
  });
}

/** The command has succeeded, so a read that fails now must not make it look as if it had not. */
async function levelsText(stock: Stock, request: Requests[CommandType]): Promise<string[]> {
  const items =
    'lines' in request && request.lines ? request.lines.map(({ sku, location }) => ({ sku, location })) : [];
  const found = await stock.getMany({ items }).catch(() => []);
  return [...new Set(found.flatMap((item) => (item ? [itemText(item)] : [])))];
}

export function refuse<Refusal extends { code: string; message: string }>(flags: StockFlags, refusal: Refusal): void {
  if (flags.json) print(flags, { ok: false, ...refusal }, []);
  else console.error(`lastunit: ${refusal.message} (${refusal.code})`);
  process.exitCode = EXIT.refused;
}

export function refuseUnknownItem(flags: StockFlags, { sku, location = '' }: ItemRef): void {
  const advice = location ? '' : '. If it is kept at a location, pass --location';
  refuse(flags, { code: 'unknown_sku', message: `There is no item ${itemName({ sku, location })}${advice}` });
}

export function itemText(item: Item): string {
  const { available, held, onHand, sellable, floor, lowAt, version } = item;
  const facts = [
    `${available} available, ${held} held, ${onHand} on hand`,
    available < 0 && `${-available} owed`,
    floor !== 0 && `floor ${floor}, ${sellable} for sale`,
    lowAt !== null && `low at ${lowAt}`,
    `version ${version}`,
  ];
  return `${itemName(item)}: ${listed(facts)}`;
}

const listed = (facts: (string | false)[]): string => facts.filter(Boolean).join(', ');

export function deductionText(deduction: Deduction): string[] {
  const { id, state, owner, createdAt, expiresAt, revision, shipLater, metadata, lines } = deduction;
  const facts = [
    state === 'held' ? `held until ${expiresAt}` : state,
    shipLater && 'ships later',
    revision > 1 && `revision ${revision}`,
    owner !== null && `owner ${quoted(owner)}`,
    `created ${createdAt}`,
  ];
  return [
    `Deduction ${quoted(id)}: ${listed(facts)}`,
    ...lines.map((line) => lineText(line, shipLater)),
    ...Object.entries(metadata).map(([key, value]) => `  ${quoted(key)} = ${quoted(value)}`),
  ];
}

function lineText(line: DeductionLine, shipLater: boolean): string {
  const { quantity, serial, serials = [[serial, quantity]], held, shipped, returned } = line;
  const runs = serials.map(([first, count]) => (count === 1 ? `${first}` : `${first} to ${first + (count - 1)}`));
  const facts = [
    `${quantity === 1 ? 'number' : 'numbers'} ${runs.join(' and ')}`,
    shipped > 0 && `${shipped} shipped`,
    shipLater && held > 0 && `${held} to ship`,
    returned > 0 && `${returned} returned`,
  ];
  return `  ${quantity} x ${itemName(line)}, ${listed(facts)}`;
}
