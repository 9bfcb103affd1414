import { CAUSES, FAULTS } from '../../../src/files/notes/causes.js';
import { number } from '../format.js';
import { counted, openSet } from './words.js';

/** What is said of a file, in the command line's own words. */
export const fileWords = {
  causes: CAUSES,
  faults: FAULTS,
  at: (line: number, sheet?: string): string => `Line ${line}${sheet ? ` of “${sheet}”` : ''}: `,
};

const CHOICES = openSet({
  'negatives zero': 'Read negative levels as 0',
  'negatives skip': 'Skip negative levels',
  'fractions skip': 'Skip fractions',
  'repeats sum': 'Add repeated rows up',
  'repeats first': 'Keep the first row',
  'repeats last': 'Keep the last row',
  'repeats skip': 'Skip repeated items',
  'decimal-mark .': '1,000 is a thousand',
  'decimal-mark ,': '1.000 is a thousand',
  'ignore-versions true': 'Set the levels as they stand',
  'allow-short true': 'Record levels below what is held',
  'no-location-column true': 'Read no locations',
  'sheets-as-locations true': 'Each sheet is a location',
});

export const importWords = {
  mode: 'What the quantities are',
  set: 'Set levels',
  add: 'Add a delivery',
  setHint: 'Set stock levels from a spreadsheet. You see what would change before anything does.',
  addHint: 'Add the quantities of a delivery note. The same rows are added only once.',
  choose: 'Choose or drop a file',
  chooseHint:
    'CSV or XLSX, with columns for the SKU and the quantity. Exports of Shopify, WooCommerce, Magento, PrestaShop, Vendure and Odoo work as they are.',
  another: 'Choose another file',
  skuColumn: 'SKU column',
  quantityColumn: 'Quantity column',
  locationColumn: 'Location column',
  locationColumns: 'Columns that are locations',
  byLocation: 'One for each location',
  noColumn: 'None',
  pick: 'Choose…',
  pickColumns: 'Pick the columns from the lists above.',
  defaultLocation: 'Default location',
  delivery: 'Delivery name',
  encoding: 'Encoding',
  choice(flag: string, value: string): string {
    if (flag === 'encoding') return `Read as ${value.toUpperCase()}`;
    if (flag === 'sheet') return `Only the sheet “${value}”`;
    if (flag === 'location') return `Put them at “${value}”`;
    return CHOICES[`${flag} ${value}`] ?? `Use “${value}”`;
  },
  total: (plural: string, count: number): string => `${number(count)} ${plural}`,
  andMore: (count: number): string => `and ${number(count)} more`,
  saveRemarks: 'Save all notes as CSV',
  savedFirst: (count: number): string => `The first ${number(count)} were saved`,
  remarkColumns: ['Line', 'Sheet', 'Kind', 'Note'],
  severities: { problem: 'Problem', refused: 'Refused', skipped: 'Skipped', warning: 'Warning' },
  phases: openSet({ upload: 'Sending the file', read: 'Reading the file', check: 'Comparing with the stock' }),
  preview: 'Preview: nothing has changed yet',
  keepsSales: 'Only these changes are written. Sales made from now on are kept.',
  format: (shop: string): string => `Read as an export of ${shop}.`,
  committed: (count: number): string =>
    `Left out ${counted(count, 'unit')} that the shop has committed or made unavailable.`,
  columnsRead: 'Columns read:',
  columnsIgnored: 'Ignored:',
  apply: (count: number): string => `Apply ${counted(count, 'change')}`,
  nothing: 'The stock already matches this file.',
  alreadyIn: (count: number): string =>
    `This delivery of ${counted(count, 'row')} has been added before. If it is a new one, give it a new name.`,
  refused: (count: number): string => `${counted(count, 'row')} cannot be applied, so the file was not imported.`,
  writing: (done: number, total: number): string => `Writing: ${number(done)} of ${counted(total, 'row')}`,
  asking: 'The service has not said how far the import is. This page keeps asking, and nothing is written twice.',
  stopped: (written: number, left: number, unknown: number): string =>
    `The import stopped: ${counted(written, 'row')} written, ${unknown > 0 ? `${number(unknown)} with no answer, ` : ''}${number(left)} left.`,
  overtaken: (line: number | undefined): string =>
    `The stock has moved since the preview, and ${line ? `line ${line}` : 'a row'} no longer fits it.`,
  deliveryTaken: 'Another delivery has this name.',
  forgotten: (written: number, total: number): string =>
    `The service no longer knows this import: it has restarted, or the preview was an hour old. At least ${number(written)} of ${counted(total, 'row')} are written. Preview the file again to see what is left.`,
  resume: 'Write the rest',
  previewAgain: 'Preview again',
  done: (count: number): string => `Imported. ${counted(count, 'item')} written.`,
  seeStock: 'See the stock',
  created: 'New',
  changed: 'Changed',
  unchanged: 'Unchanged',
  skipped: 'Skipped',
  changes: 'Changes',
  refusedRows: 'Refused rows',
  skippedRows: 'Skipped rows',
  line: 'Line',
  firstOf: (shown: number, total: number): string => `The first ${shown} of ${number(total)}`,
};
