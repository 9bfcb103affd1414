import { COMMAND_LINES_MAX, NAME_LENGTH_MAX, QUANTITY_MAX } from '../../rules/limits.js';
import { ROW_LENGTH_MAX } from '../limits.js';
import { itemName, quoted } from '../problems.js';

export type Role = 'sku' | 'location' | 'quantity' | 'version' | 'order';

const ROLES: Record<Role, string> = {
  sku: 'SKU',
  location: 'location',
  quantity: 'quantity',
  version: 'version',
  order: 'order id',
};

const MEASURES = {
  csvBytes: 'of CSV',
  xlsxBytes: 'of XLSX',
  lines: 'lines',
  parts: 'parts in a workbook',
  unzipped: 'once unzipped',
  depth: 'levels of nested XML',
  cell: 'characters in one cell or tag',
  row: 'characters in one row',
  strings: 'shared strings',
  stringBytes: 'of shared text',
  indexBytes: 'of styles or sheet names',
  merges: 'merged cells',
};

export type Measure = keyof typeof MEASURES;

const list = (names: string[], joint = ', '): string => names.map(quoted).join(joint);
const item = (sku: string, location: string): string => itemName({ sku, location });

/** Faults that end the reading of a file. */
const OF_FILES = {
  missingFile: (path: string) => `Cannot read ${path}: there is no such file`,
  unreadable: (path: string, reason: string) => `Cannot read ${path}: ${reason}`,
  tooLarge: (measure: Measure, limit: string) =>
    `The file has more than ${limit} ${MEASURES[measure]}, which is the limit. Split it, or save only the stock as CSV`,
  empty: () => 'The file is empty. Export or save it again, with a header row and a row for each item',
  headerAlone: () => 'The file has a header and no rows. Add a row for each item, or export it again without a filter',
  pdf: () => 'This is a PDF, which has no cells to read. Export the same report as CSV or XLSX',
  markup: () =>
    'This is a web page or an XML file, whatever its name ends in. Open it in a spreadsheet, and save it as .xlsx or CSV',
  oldWorkbook: () => 'This is an .xls file, or a workbook with a password. Save it as .xlsx or CSV, with no password',
  damaged: (reason: string) =>
    `The file is not a readable XLSX workbook (${quoted(reason)}). Save it again as .xlsx or CSV`,
  utf16: (encoding: string) => `The file is ${encoding} text, as a spreadsheet saves "Unicode text"`,
  undecodable: (encoding: string) => `The file is not ${encoding} text. Save it as UTF-8, or name its encoding`,
  unknownEncoding: (encoding: string) => `${quoted(encoding)} is not a known encoding`,
  openQuote: () => 'a quote (") is not closed where its cell ends. Inside a quoted cell, write it twice',
  endlessRow: () => `the row is longer than ${ROW_LENGTH_MAX} characters. Is a quote (") left open?`,
  noSuchSheet: (name: string, sheets: string[]) => `The workbook has no sheet ${quoted(name)}. It has ${list(sheets)}`,
  severalSheets: (sheets: string[]) => `The sheets ${list(sheets)} could each be meant`,
  noHeader: (roles: Role[], named: string[], line: number, titles: string[]) =>
    `Found no header with a column for ${[...roles.map((role) => `the ${ROLES[role]}`), ...named.map(quoted)].join(' and ')}. ` +
    `Line ${line} has ${list(titles)}`,
  shopifyLocations: () =>
    'This product export has no quantities, which Shopify leaves out for a shop with several locations. Export from Products > Inventory',
  rivalColumns: (role: Role, titles: string[]) => `${list(titles, ' and ')} could each be the ${ROLES[role]} column`,
  columnTwice: (title: string) => `The column ${quoted(title)} is chosen for two things`,
  allSkipped: () => 'Every row was skipped',
};

/** Faults of one row. Reading goes on, so that one message can total them all. */
const OF_ROWS = {
  negative: (quantity: number) => `the quantity ${quantity} is negative`,
  fraction: (text: string) => `the quantity ${quoted(text)} is a fraction`,
  twoReadings: (text: string) => `the quantity ${quoted(text)} can be read in two ways`,
  notNumber: (text: string) => `the quantity ${quoted(text)} is not a plain number`,
  roundedNumber: (text: string) => `the quantity ${quoted(text)} may have been rounded by a spreadsheet`,
  overLimit: (text: string) => `the quantity ${quoted(text)} is over the limit of ${QUANTITY_MAX}`,
  repeat: (sku: string, location: string, line: number) => `${item(sku, location)} is already on line ${line}`,
  roundedName: (role: Role, text: string) => `the ${ROLES[role]} ${text} is a number that a spreadsheet has rounded`,
  badName: (role: Role, text: string) =>
    `the ${ROLES[role]} ${quoted(text)} must have at most ${NAME_LENGTH_MAX} characters and no control characters, and not be "." or ".."`,
  date: (role: Role) => `the ${ROLES[role]} is a date`,
  errorCell: (role: Role, text: string) => `the ${ROLES[role]} is the error ${quoted(text)}`,
  noResult: (role: Role) => `the ${ROLES[role]} is a formula with no result`,
  badVersion: () => 'the version is not one that an export wrote',
  extraCells: (cells: number, titles: number) => `the row has ${cells} cells and the header has ${titles}`,
  splitNumber: (text: string) => `${text} is spread over two cells`,
  longId: () => `with its prefix, the id is over ${NAME_LENGTH_MAX} characters`,
  longOrder: (id: string) => `the order ${quoted(id)} has more than ${COMMAND_LINES_MAX} lines`,
  largeOrder: (id: string) => `the quantities of the order ${quoted(id)} add up to over ${QUANTITY_MAX}`,
};

/** Reasons to leave a row out. A negative level, a fraction and a repeat can be such reasons too. */
const OF_SKIPS = {
  blank: (role: Role) => `the ${ROLES[role]} is blank`,
  headerAgain: () => 'the header is repeated',
  notStocked: () => 'the item is not stocked',
  parentStock: () => 'its stock is kept by its parent product',
  total: () => 'it is a total of the rows above',
  superseded: (sku: string, location: string, line: number) => `${item(sku, location)} is also on line ${line}`,
};

/** What was read in a way that its user should hear of. */
const OF_WARNINGS = {
  zeroed: (quantity: number) => `the level ${quantity} was read as 0`,
  summed: (sku: string, location: string, line: number) => `${item(sku, location)} was added to line ${line}`,
  totalKept: (sku: string) => `${quoted(sku)} was read as an item, since it is not the sum of the rows above`,
  reservedIgnored: (title: string) =>
    `the column ${quoted(title)} was ignored, so any units that it counts are on sale with the rest`,
  availableIgnored: (title: string) =>
    `the column ${quoted(title)} was ignored, so any promised units that it leaves out are on sale with the rest`,
  committedUnknown: (shop: string) =>
    `${shop} counts the units of unshipped orders in this quantity, and the file does not say how many. Ship those orders before you export, or deduct them here`,
  sheetUnplaced: (sheet: string) =>
    `the sheet ${quoted(sheet)} names no location, so importing another sheet would overwrite its levels`,
  formerName: (sku: string, location: string, shown: string) =>
    `the file shows ${quoted(shown)}, and the existing item ${item(sku, location)} was used, as an earlier import named it`,
  similarSku: (sku: string, existing: string) => `the SKU ${quoted(sku)} is new, and looks like ${quoted(existing)}`,
  similarLocation: (location: string, existing: string) =>
    `the location ${quoted(location)} is new, and looks like ${quoted(existing)}`,
  shadow: (sku: string, existing: string) =>
    `${quoted(sku)} is new with no location, and already exists at ${quoted(existing)}`,
  shadowPlaced: (sku: string, location: string) =>
    `${quoted(sku)} is new at ${quoted(location)}, and already has units with no location, which stay on sale`,
};

/** Why the stock would refuse a row. Each follows the item's name. */
const OF_REFUSALS = {
  belowHeld: (after: number, held: number) => `would have ${after} on hand, and ${held} are held`,
  belowZero: (after: number) => `would have ${after} on hand after the sales made since the export`,
  overflow: () => `would have more than ${QUANTITY_MAX} on hand`,
  renamed: () =>
    'has a version but does not exist. If a spreadsheet changed the SKU (007 to 7, say), put it back. To add an item, leave its version blank',
  foreignVersion: (version: number, inFile: number) =>
    `is at version ${version}, and the file has ${inFile}. Export from this database`,
  recounted: (version: number) => `was counted again after version ${version}. Export afresh`,
};

/** All that can be said about a file, in English. None names a flag, since the console shows them too. */
export const CAUSES = { ...OF_FILES, ...OF_ROWS, ...OF_SKIPS, ...OF_WARNINGS, ...OF_REFUSALS };

export type Causes = typeof CAUSES;
export type NoteKind = keyof Causes;
export type RowFault = keyof typeof OF_ROWS;

/** One thing to say about a file, as data, so that it can be counted by kind and said in any language. */
export type Note = { [Kind in NoteKind]: { kind: Kind; values: Parameters<Causes[Kind]> } }[NoteKind];

export const note = <Kind extends NoteKind>(kind: Kind, ...values: Parameters<Causes[Kind]>): Note =>
  ({ kind, values }) as Note;

export const causeOf = ({ kind, values }: Note, causes: Causes = CAUSES): string =>
  (causes[kind] as (...values: unknown[]) => string)(...values);

/** For each fault of a row: what several are called, and how to mend the file. */
export const FAULTS: Record<RowFault, [plural: string, mend: string]> = {
  negative: ['negative levels', 'A stock level is 0 or more'],
  fraction: ['fractions', 'Count in the smallest unit, such as grams for kilograms'],
  twoReadings: ['numbers with two readings', 'Say which mark starts the decimals'],
  notNumber: ['quantities that are not numbers', 'Leave only the number in the cell'],
  roundedNumber: ['rounded quantities', 'Format that column as a number'],
  overLimit: ['quantities over the limit', 'Count in a larger unit'],
  repeat: ['repeated items', 'Say what several rows for one item mean, or which column tells their locations apart'],
  roundedName: ['rounded names', 'Keep that column as text'],
  badName: ['names that cannot be used', 'Change the name in the file'],
  date: ['dates', 'Format the cell as text or a number, and type it again'],
  errorCell: ['cells with errors', 'Mend the cell in a spreadsheet'],
  noResult: ['formulas with no result', 'Open the file in a spreadsheet and save it'],
  badVersion: ['unreadable versions', 'If the column means something else, ignore it'],
  extraCells: ['rows with too many cells', 'Put quotes around a cell that contains the delimiter'],
  splitNumber: ['numbers spread over two cells', 'Put quotes around a cell that contains a comma'],
  longId: ['ids that are too long', 'Use a shorter prefix'],
  longOrder: ['orders with too many lines', 'Split the order'],
  largeOrder: ['orders that are too large', 'Split the order'],
};
