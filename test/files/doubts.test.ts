import { describe, expect, test } from 'vitest';
import { readLevels } from '../../dist/files/levels/read.js';
import { bytes, levelsIn, problemIn } from './reading.js';

const quantities = async (file: string, options = {}) =>
  (await levelsIn(file, options)).map(([sku, , quantity]) => `${sku}=${quantity}`).join(' ');
const warningsIn = async (file: string, options = {}) =>
  (await readLevels(bytes(file), options)).findings.warnings.groups.map(({ kind }) => kind);

test('one message totals every kind of problem, and its flags get the file through', async () => {
  const rows = (count: number, row: (i: number) => string) =>
    Array.from({ length: count }, (_, i) => `${row(i)}\n`).join('');
  const file = `sku;qty\n${rows(127, (i) => `n${i};-1`)}${rows(680, () => 'r;1')}f;0.5\ng;2.5\nt;1.000\n`;
  const message = await problemIn(file);
  expect(message).toContain('The file has 809 problems');
  expect(message).toMatch(/negative levels: 127\..*--negatives zero or --negatives skip/);
  expect(message).toMatch(/repeated items: 679\..*--repeats sum/);
  expect(message).toMatch(/fractions: 2\..*--fractions skip/);
  expect(message).toMatch(/two readings: 1\..*--decimal-mark/);
  expect(message.split('\n').length).toBeLessThan(20);
  const flags = { negatives: 'skip', repeats: 'sum', fractions: 'skip', decimalMark: '.' };
  expect(await quantities(file, flags)).toBe('r=680 t=1');
});

test.each([
  ['sum', 'a=6 b=9'],
  ['first', 'a=0 b=9'],
  ['last', 'b=9 a=3'],
  ['skip', 'b=9'],
])('--repeats %s is applied before --negatives zero', async (repeats, levels) => {
  expect(await quantities('sku,qty\na,-2\nb,9\na,5\na,3', { repeats, negatives: 'zero' })).toBe(levels);
});

test('repeats that add up past the limit are refused', async () => {
  const file = `sku,qty\n${`a,${Number.MAX_SAFE_INTEGER}\n`.repeat(2)}`;
  expect(await problemIn(file, { repeats: 'sum' })).toContain('over the limit');
});

describe('locations', () => {
  test.each(['所在仓库', 'Lager'])('%s is read, unless it is turned off', async (title) => {
    const file = `sku,${title},qty\na,x,1`;
    expect(await levelsIn(file)).toEqual([['a', 'x', 1]]);
    expect(await levelsIn(file, { columns: { location: false } })).toEqual([['a', '', 1]]);
  });

  test('a column for each location gives an item for each filled cell', async () => {
    const file = 'sku,Berlin,Paris,Qty\na,1,2,3\nb,,4,4\nTotal,1,6,7';
    const levels = await levelsIn(file, { locationColumns: ['berlin', 'Paris'] });
    expect(levels.join(' ')).toBe('a,Berlin,1 a,Paris,2 b,Paris,4');
    expect(await problemIn(file, { locationColumns: ['Berlin', 'Rome'] })).toContain('a column for "Rome"');
  });
});

describe('totals', () => {
  test.each([
    ['小计', '合计'],
    ['小计', '合  计'],
    ['上海仓小计', '总计：'],
    ['Total', 'Total'],
    ['Subtotal', 'Grand Total'],
  ])('%s for each warehouse, and then %s, are skipped and reported', async (each, all) => {
    const file = `sku,仓库,qty\na,x,1\nb,x,2\n${each},x,3\na,y,4\n${each},,4\n${all},,7`;
    expect(await quantities(file)).toBe('a=1 b=2 a=4');
    expect((await readLevels(bytes(file), {})).findings.skipped.count).toBe(3);
  });

  test('a "Total" that is not the sum is an item, with a warning', async () => {
    expect(await warningsIn('sku,qty\nmug,3\nTotal,4')).toEqual(['totalKept']);
  });
});

test('a column of reserved units in a file of no known shop gets a warning', async () => {
  expect(await warningsIn('sku,qty,Reserved\nmug,3,1')).toEqual(['reservedIgnored']);
  expect(await warningsIn('sku,stock,Committed Stock\nmug,3,1')).toEqual(['reservedIgnored']);
  expect(await warningsIn('货号,库存,已锁定库存\nmug,3,1')).toEqual(['reservedIgnored']);
});

test('a column of available units that is passed over gets a warning, until it is the one that is read', async () => {
  const file = 'sku,On hand,Reserved,Available\nmug,3,1,2';
  expect(await warningsIn(file)).toEqual(['availableIgnored']);
  expect(await warningsIn(file, { columns: { quantity: 'Available' } })).toEqual([]);
});

test('="00123" is the SKU 00123', async () => {
  expect(await quantities('sku,qty\n="00123",="4"\n"=""007""",1')).toBe('00123=4 007=1');
});

test.each([
  ['a PDF', '%PDF-1.7\n\xe2\xe3', /is a PDF.*CSV or XLSX/],
  ['HTML saved as .xls', '\r\n<html xmlns:x="urn"><table><tr><td>sku', /web page.*save it as \.xlsx/],
  ['an empty file', '', /empty\. Export or save it again/],
  ['a header alone', 'sku,qty\n', /header and no rows\. Add a row/],
  ['UTF-16', '\xff\xfes\0k\0u\0', /--encoding utf-16le$/],
])('%s is told its cause and the next step', async (_, file, message) => {
  expect(await problemIn(Buffer.from(file, 'latin1'))).toMatch(message);
});

test('a file of over 100,000 rows is put in the order of its SKUs, with every row kept', async () => {
  const skus = Array.from({ length: 100_001 }, (_, i) => (Math.imul(i, 0x9e3779b1) >>> 0).toString(36));
  const levels = await levelsIn(`sku,qty\n${skus.map((sku) => `${sku},${sku.length}\n`).join('')}`);
  const expected = skus.sort().map((sku) => [sku, '', sku.length]);
  expect(levels.join(' ') === expected.join(' ')).toBe(true);
});
