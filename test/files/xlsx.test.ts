import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { levelsIn, problemIn } from './reading.js';
import { DATE_STYLE, formatted, workbook, workbookParts, zip } from './workbooks.js';

const HEADER = ['SKU', 'Location', 'Qty'];

// Its second sheet has a title, a merged location, the formats 00000, #,##0 and 0.000, formulas, rich text and a total.
test('a workbook that LibreOffice Calc saved is read as its user sees it', async () => {
  expect(await levelsIn(readFileSync(new URL('libreoffice.xlsx', import.meta.url)))).toEqual([
    ['007', '上海', 0],
    ['00042', '上海', 1000],
    ['4006381333931', '上海', 3],
    ['R&D mug', '北京', 3],
  ]);
});

test('escaped characters are restored, and phonetic guides are left out', async () => {
  const guided = { attributes: 't="inlineStr"', xml: '<is><t>東京</t><rPh><t>とうきょう</t></rPh></is>' };
  expect(await levelsIn(workbook([HEADER, ['a_x005F_x0041_', guided, 1]]))).toEqual([['a_x0041_', '東京', 1]]);
});

test.each([
  ['a SKU that became a date', [{ attributes: DATE_STYLE, xml: '<v>46024</v>' }, 'eu', 1], 'SKU is a date'],
  ['a SKU that lost digits', [1234567890123450000, 'eu', 1], 'rounded'],
  ['an error for a location', ['mug', { attributes: 't="e"', xml: '<v>#N/A</v>' }, 1], '#N/A'],
  ['a formula never calculated', ['mug', 'eu', { xml: '<f>1+1</f>' }], 'formula with no result'],
  ['a fraction that looks like thousands', ['mug', 'eu', 1.234], 'fraction'],
  ['a truth value', ['mug', 'eu', { attributes: 't="b"', xml: '<v>1</v>' }], 'TRUE'],
])('%s is an error that names its row', async (_, row, cause) => {
  expect(await problemIn(workbook([HEADER, row]), { decimalMark: ',' })).toMatch(new RegExp(`^Line 2: .*${cause}`));
});

test('of several sheets with stock, one must be chosen, and hidden ones are left out', async () => {
  const sheet = (quantity: number) => [HEADER, ['mug', null, quantity]];
  const file = zip(workbookParts({ March: sheet(3), April: sheet(4) }));
  expect(await problemIn(file)).toMatch(/"March", "April".*--sheet/);
  expect(await problemIn(file, { sheet: 'May' })).toContain('no sheet "May"');
  expect(await levelsIn(file, { sheet: 'april' })).toEqual([['mug', '', 4]]);
  expect(await levelsIn(zip(workbookParts({ '.old': sheet(3), April: sheet(4) })))).toEqual([['mug', '', 4]]);
});

test.each([
  [123, '"SKU-"00000', 'SKU-00123'],
  [123456, '000\\-0000', '012-3456'],
  [1.1, '0.00', '1.10'],
  [1.234, '0.00', '1.234'],
  [7, '"No. "General', 'No. 7'],
  [1234, '#,##0', '1234'],
  [42, '00000;[Red]\\-0', '00042'],
])('the number %d in the format %s is the SKU %s', async (number, code, sku) => {
  const file = workbook([HEADER, [formatted(number, code), 'eu', formatted(5, '0" pcs"')]]);
  expect(await levelsIn(file)).toEqual([[sku, 'eu', 5]]);
});

test("a sheet for each warehouse is offered the sheets' names as locations", async () => {
  const sheet = (quantity: number) => [
    ['SKU', 'Qty'],
    ['mug', quantity],
    ['Total', quantity],
  ];
  const file = zip(workbookParts({ Berlin: sheet(3), Paris: sheet(4) }));
  expect(await problemIn(file)).toMatch(/--sheets-as-locations.*--location Berlin/);
  expect((await levelsIn(file, { sheetsAsLocations: true })).join(' ')).toBe('mug,Berlin,3 mug,Paris,4');
  const faulty = zip(workbookParts({ Berlin: sheet(3), Paris: sheet(0.5) }));
  expect(await problemIn(faulty, { sheetsAsLocations: true })).toMatch(/^Line 2 of "Paris": /);
});

test('a workbook that unzips past the limit is refused by its directory', async () => {
  expect(await problemIn(zip(workbookParts({ Stock: [HEADER] }), 2 ** 30), {}, 'too_large')).toContain('256 MiB');
});

test('a workbook whose directory understates its size is refused', async () => {
  const parts = { ...workbookParts({ Stock: [HEADER] }), 'xl/_rels/workbook.xml.rels': Buffer.alloc(2 ** 24, ' ') };
  expect(await problemIn(zip(parts, 1000))).toContain('too many bytes');
});

test('a row number in the billions is refused, with no rows made up to it', async () => {
  const parts = workbookParts({ Stock: [HEADER, ['mug', 'eu', 1]] });
  parts['xl/worksheets/0.xml'] = parts['xl/worksheets/0.xml'].replace('</row><row>', '</row><row r="4000000000">');
  expect(await problemIn(zip(parts), {}, 'too_large')).toContain('lines');
});

test('an old workbook, another kind of zip and a cut-off file each say what to do', async () => {
  expect(await problemIn(Buffer.from('d0cf11e0a1b11ae1', 'hex'))).toContain('Save it as .xlsx');
  expect(await problemIn(zip({ 'content.xml': '<a/>' }))).toContain('Save it again as .xlsx');
  expect(await problemIn(workbook([HEADER]).subarray(0, 200))).toContain('Save it again as .xlsx');
});
