import type { Cell } from '../cells.js';

/** A format that lays a number's digits out among other text, such as `"SKU-"00000`, `000\-0000` or `0.00`. */
interface Pattern {
  code: string;
  /** The zeros that the format starts with, apart from any text. */
  padding: number;
}

export type NumberStyle = 'date' | 'plain' | Pattern;

/** The built-in formats that are dates or times, those of East Asian versions included. */
const DATE_FORMAT_IDS = [
  [14, 22],
  [27, 36],
  [45, 47],
  [50, 58],
] as const;
const TWO_DECIMALS_ID = 2;
const CODE_LENGTH_MAX = 255;
const TOKEN = /"[^"]*"|\[[^\]]*\]|[\\_*].|General|./gi;

export function numberStyle(id: number, given?: string): NumberStyle {
  const code = given?.slice(0, CODE_LENGTH_MAX) ?? (id === TWO_DECIMALS_ID ? '0.00' : undefined);
  if (code === undefined) return DATE_FORMAT_IDS.some(([first, last]) => id >= first && id <= last) ? 'date' : 'plain';
  const symbols = code.replace(/"[^"]*"|\[[^\]]*\]|[\\_*]./g, '');
  if (/[ymdhs]/i.test(symbols)) return 'date';
  // Thousands, percentages, exponents, fractions and conditions are formats of amounts, and no part of a name.
  if (/^[^;]*([,%/@]|E[+-])/i.test(symbols) || /\[[<>=]/.test(code) || /^(General|0)$/i.test(code)) return 'plain';
  return { code, padding: /^0{2,}(?=;|$)/.exec(symbols)?.[0].length ?? 0 };
}

const isDigit = (token: string): boolean => /^([0#?]|General)$/i.test(token);
const textOf = (token: string): string => (/^[[_*]/.test(token) ? '' : token.replace(/^\\|^"|"$/g, ''));

/** The number with what its format shows. A format that would hide some of its digits is not applied. */
export function styled(number: number, { code, padding }: Pattern): Cell {
  const [, whole, decimals = ''] = /^(\d+)(?:\.(\d+))?$/.exec(String(number)) ?? [];
  if (whole === undefined) return number;
  const padded = decimals ? String(number) : whole.padStart(padding, '0');

  const all: string[] = code.match(TOKEN) ?? [];
  const tokens = all.includes(';') ? all.slice(0, all.indexOf(';')) : all;
  const point = tokens.includes('.') ? tokens.indexOf('.') : tokens.length;
  const [before, after] = [tokens.slice(0, point), tokens.slice(point)];
  const first = before.findIndex(isDigit);
  if (first < 0 || decimals.length > after.filter(isDigit).length) return { number, shown: padded, padded };

  // Whole digits fill their places from the right, and the first place takes all that are left.
  const [digits, rest] = [[...whole], [...decimals]];
  const fill = (token: string, digit: string | undefined): string => digit || (token === '0' ? '0' : '');
  const left = before.reduceRight((text, token, index) => {
    if (!isDigit(token)) return textOf(token) + text;
    return fill(token, index === first ? digits.join('') : digits.pop()) + text;
  }, '');
  const right = after.map((token) => (isDigit(token) ? fill(token, rest.shift()) : textOf(token))).join('');
  return { number, shown: (left + right).trim(), padded };
}
