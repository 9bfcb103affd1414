import { QUANTITY_MAX } from '../../rules/limits.js';
import { requestSchemas } from '../../rules/schemas.js';
import { type Note, note, type Role } from '../notes/causes.js';

/** A number whose format adds to its digits. `padded` is the number with only the format's leading zeros. */
export interface FormattedNumber {
  number: number;
  shown: string;
  padded: string;
}

export interface UnusableCell {
  unusable: 'date' | 'noResult' | 'errorCell';
  text: string;
}

/** Only a workbook has cells that are not text. */
export type Cell = string | number | FormattedNumber | UnusableCell;

export interface Row {
  line: number;
  cells: (Cell | undefined)[];
}

export type DecimalMark = '.' | ',';

export const isBlank = (cell: Cell | undefined): boolean =>
  cell === undefined || (typeof cell === 'string' && cell.trim() === '');

const NAME = new RegExp((requestSchemas.get.properties.sku as unknown as { pattern: string }).pattern, 'u');
/** What a spreadsheet leaves of a long bar code. */
const ROUNDED = /^\d(?:[.,]\d+)?E\+\d\d$/;
/** What a spreadsheet saves in CSV for a formula that failed, such as a look-up. */
const ERROR = /^#(N\/A|(REF|VALUE|DIV\/0|NUM|NULL|SPILL)!|NAME\?)$/;
const EXCERPT_LENGTH = 200;
const FORMULA = /^[=+\-@＝＋－＠]/;

// Apostrophes that are part of the name get one more, so that no two names are written alike.
function needsApostrophe(name: string): boolean {
  const bare = name.replace(/^'+/, '');
  return FORMULA.test(bare) || ROUNDED.test(bare) || ERROR.test(bare);
}

/** A name as a cell that no spreadsheet runs, and that `nameIn` reads back unchanged. */
export const cellOfName = (name: string): string => (needsApostrophe(name) ? `'${name}` : name);

const faultOf = ({ unusable, text }: UnusableCell, role: Role): Note =>
  unusable === 'errorCell' ? note(unusable, role, text) : note(unusable, role);

/** A cell's text as a spreadsheet shows it. Exporters write `="007"` in CSV to keep the zeros. */
export function shownText(cell: Cell | undefined): string {
  if (typeof cell === 'object') return 'shown' in cell ? cell.shown : '';
  const text = String(cell ?? '').trim();
  return text.startsWith('="') ? text.replace(/^="([^"]*)"$/, '$1').trim() : text;
}

/** A cell's text with no format or formula applied, which is how release 0.1.0 read every name. */
export const storedText = (cell: Cell | undefined): string =>
  typeof cell === 'object' ? ('padded' in cell ? cell.padded : '') : String(cell ?? '').trim();

/** The SKU, location or id that `text` from this cell stands for, `""` if it is blank, or what is wrong with it. */
export function nameIn(cell: Cell | undefined, role: Role, text: string): string | Note {
  if (typeof cell === 'object' && 'unusable' in cell) return faultOf(cell, role);
  if (text === '') return '';
  if (ERROR.test(text)) return note('errorCell', role, text);
  const value = typeof cell === 'object' ? cell.number : cell;
  if (typeof value === 'number' ? Math.abs(value) >= 1e15 : ROUNDED.test(text)) return note('roundedName', role, text);
  const name = text.startsWith("'") && needsApostrophe(text) ? text.slice(1) : text;
  return NAME.test(name) ? name : note('badName', role, name.slice(0, EXCERPT_LENGTH));
}

const spelling = (decimal: string, group: string): RegExp =>
  new RegExp(`^([+-]?)(\\d+|[1-9]\\d{0,2}(?:[${group} '’\u00a0\u202f]\\d{3})+)(?:[${decimal}](\\d*))?$`);
const SPELLINGS: Record<DecimalMark, RegExp> = { '.': spelling('.', ','), ',': spelling(',', '.') };

/** Spells out `1e+05` and `1.234E+03`, but not `1.2E+06`, whose other digits may have been rounded away. */
function withoutExponent(text: string): string {
  const [, first, decimals = '', exponent] = /^(-?\d)(?:[.,](\d+))?e\+?(\d\d?)$/i.exec(text) ?? [];
  const places = Number(exponent);
  if (!first || (decimals !== '' && decimals.length < places) || /[1-9]/.test(decimals.slice(places))) return text;
  return first + decimals.slice(0, places).padEnd(places, '0');
}

/** The whole number in a cell that is not blank, or what is wrong with it. It may be negative. */
export function wholeNumberIn(cell: Cell | undefined, decimalMark?: DecimalMark): number | Note {
  if (typeof cell === 'object') return 'unusable' in cell ? faultOf(cell, 'quantity') : wholeNumberIn(cell.number);
  const text = shownText(cell);
  if (/^\d{1,15}$/.test(text)) return Number(text);
  if (text.length > EXCERPT_LENGTH) return note('notNumber', text.slice(0, EXCERPT_LENGTH));

  const marks: DecimalMark[] = typeof cell === 'number' ? ['.'] : decimalMark ? [decimalMark] : ['.', ','];
  // Exporters put an apostrophe before a minus sign, so that no spreadsheet takes it for a formula.
  const signed = text.replace(/^'?[-−]/, '-');
  const plain = withoutExponent(signed.replace(/[！-～]/g, (fullWidth) => fullWidth.normalize('NFKC')));
  const [reading, other] = marks.map((mark) => SPELLINGS[mark].exec(plain)).filter((match) => match !== null);
  if (ROUNDED.test(plain)) return note('roundedNumber', text);
  if (!reading) return note('notNumber', text);
  if (other && other[2] !== reading[2]) return note('twoReadings', text);
  const [, sign, digits = '', decimals = ''] = reading;
  if (/[1-9]/.test(decimals)) return note('fraction', text);
  const size = Number(digits.replace(/\D/g, ''));
  if (size > QUANTITY_MAX) return note('overLimit', text);
  return sign === '-' && size > 0 ? -size : size;
}
