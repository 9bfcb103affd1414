import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Stock, StockOptions } from '../engine/stock.js';

const isOff = (value: string | undefined): boolean => /^(|0|false|no|off)$/i.test(value ?? 'unset');

/** An option that can also be set by its `LASTUNIT_*` variable: `--lock-wait` by `LASTUNIT_LOCK_WAIT`. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const variable = `LASTUNIT_${option.name().replaceAll('-', '_').toUpperCase()}`;
  // Commander turns a switch on whatever its variable holds.
  const isSwitch = !option.required && !option.optional;
  return isSwitch && isOff(process.env[variable]) ? option : option.env(variable);
}

export function wholeNumber(minimum: number, maximum: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= minimum && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${minimum} to ${maximum}.`);
  };
}

export const dbOption = (): Option =>
  setting('--db <url>', 'postgres://..., mysql://... or sqlite:FILE').default('sqlite:lastunit.db');

export const jsonOption = (): Option => setting('--json', 'print one JSON value');

/** Also known for a command line that did not parse. */
export const wantsJson = (): boolean => process.argv.includes('--json') || !isOff(process.env.LASTUNIT_JSON ?? '');

export interface StockFlags {
  db: string;
  migrate: boolean;
  json?: boolean;
}

/** Adds a command that opens the stock. */
export function stockCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .addOption(dbOption())
    .addOption(setting('--no-migrate', 'refuse a schema that is out of date, in place of migrating it'))
    .addOption(jsonOption());
}

export const stockOptions = ({ db, migrate }: StockFlags): StockOptions => ({ url: db, migrate });

export async function withStock<Result>(flags: StockFlags, work: (stock: Stock) => Promise<Result>): Promise<Result> {
  const { openStock } = await import('../engine/open.js');
  const stock = await openStock(stockOptions(flags));
  try {
    return await work(stock);
  } finally {
    await stock.close();
  }
}

/** Names between commas. One that has a comma of its own stands in double quotes, and so does the empty one. */
export function nameList(text: string): string[] {
  const names = (text.match(/\s*"[^"]*"|[^,]+/g) ?? []).map((name) => name.trim()).filter(Boolean);
  if (names.length > 0) return names.map((name) => name.replace(/^"(.*)"$/, '$1'));
  throw new InvalidArgumentError('It must be names between commas, such as Berlin,Paris.');
}
