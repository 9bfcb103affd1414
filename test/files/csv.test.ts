import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readLevels } from '../../dist/files/levels/read.js';
import { bytes, levelsIn, problemIn } from './reading.js';

describe('a file as people save it gives the same levels', () => {
  test.each(
    Object.entries({
      plain: 'sku,quantity\nmug,3\n007,0\n',
      semicolons: 'sku;name;quantity\nmug;big, red, round;3,00\n007;pen;0\n',
      tabs: 'sku\tname\tquantity\nmug\t\t3\n007\ta;b,c\t0',
      'a byte order mark': '\ufeff"sku","quantity"\nmug,3\n007,0\n',
      'mixed line ends': 'sku,quantity\r\nmug,3\r007,0\n',
      'title rows': 'Stocktake; "March", 2026\n\n"Quantity\r\nreport",\nsku,quantity\nmug,3\n007,0\n',
      "Excel's sep line": 'sep=;\nsku;quantity\nmug;3\n007;0\n',
      'blank rows': '\nsku,quantity\n\nmug,3\n,\n  \n007,0\n,,,\n',
      'letter case and padding': ' SKU , QUANTITY \n mug\u00a0, 3 \n "007" ," 0"\n',
      decimals: 'sku,quantity\nmug,3.0000\n007,0.000\n',
      'trailing delimiters': 'sku,quantity\nmug,3,\n007,0,,\n',
      'inch marks and line breaks in other cells': 'name,sku,qty\n12" tall,mug,3\n"a\n""b""",007,0\n',
      'a repeated header and a total': 'sku,qty\nmug,3\nsku,qty\n007,0\nTotal,3\n',
    }),
  )('%s', async (_, file) => {
    expect(await levelsIn(file)).toEqual([
      ['mug', '', 3],
      ['007', '', 0],
    ]);
  });
});

describe('headers', () => {
  test.each([
    ['Magento', 'source_code,sku,status,quantity\neu,mug,1,5.0000', 'eu'],
    ['WooCommerce', 'ID,SKU,Name,In stock?,Stock,Low stock amount\n9,mug,Mug,1,5,2', ''],
    ['Shopify inventory', 'Handle,SKU,Location,Incoming,Available,On hand\nm,mug,eu,9,5,6', 'eu'],
    ['Shopify with a new count', 'SKU,Location,On hand (current),On hand (new)\nmug,eu,9,5', 'eu'],
    ['Shopify products', 'Handle,Variant SKU,Variant Grams,Variant Inventory Qty\nm,mug,300,5\nm,,,', ''],
    ['Chinese, with 库存', '商品编码,仓库,库存\nmug,上海,5', '上海'],
    ['Chinese, with 数量', '商品编码,数量\nmug,５', ''],
  ])('%s', async (_, file, location) => {
    expect(await levelsIn(file)).toEqual([['mug', location, 5]]);
  });

  test('"In stock?" is no quantity', async () => {
    expect(await problemIn('SKU,In stock?\nmug,1')).toMatch(/"SKU", "In stock\?".*--quantity-column/);
  });

  test('two columns that could be the quantity need a choice', async () => {
    const file = '商品编码,库存,数量\nmug,5,6';
    expect(await problemIn(file)).toMatch(/"库存" and "数量".*--quantity-column/);
    expect(await levelsIn(file, { columns: { quantity: '数量' } })).toEqual([['mug', '', 6]]);
  });

  test('other columns can be named, and a name that is not there is an error', async () => {
    const file = 'Artikel;Lager;Menge\nmug;Köln;5\ncup;;1';
    const columns = { sku: 'artikel', location: 'Lager', quantity: 'Menge' };
    expect(await levelsIn(file, { columns, location: 'Bonn' })).toEqual([
      ['mug', 'Köln', 5],
      ['cup', 'Bonn', 1],
    ]);
    expect(await problemIn(file, { columns: { ...columns, location: 'Ort' } })).toContain('"Ort"');
  });
});

describe('encodings', () => {
  const gbk = Buffer.from('c9ccc6b7b1e0c2eb2cbfe2b4e60ab1add7d32c350a', 'hex');

  test('bytes that do not decode get a message that names --encoding, even far into the file', async () => {
    expect(await problemIn(gbk)).toContain('--encoding');
    expect(await problemIn(Buffer.from(`sku,qty\n${'a,1'.padEnd(200_000)}\ncafé,1`, 'latin1'))).toContain('--encoding');
    expect(await problemIn(Buffer.from('sku,qty\nmug,1', 'utf16le'))).toContain('--encoding');
    expect(await problemIn(gbk, { encoding: 'klingon' })).toContain('not a known encoding');
  });

  test.each([
    ['gbk', gbk, '杯子'],
    ['utf-16le', Buffer.from('\ufeffsku\tqty\r\n杯子\t5', 'utf16le'), '杯子'],
    ['windows-1252', Buffer.from('sku,qty\n\x80\xe9,5', 'latin1'), '€é'],
  ])('%s is read when it is named', async (encoding, file, sku) => {
    expect(await levelsIn(file, { encoding })).toEqual([[sku, '', 5]]);
  });
});

describe('quantities', () => {
  const file = (quantity: string) => `sku;quantity\nmug;${quantity}\n`;

  test.each(['1000', '+1000', '1000.000', '1,000.00', '1.000,00', '1 000', "1'000", '1e+03', '1.000E+03'])(
    '%s can only be a thousand',
    async (quantity) => {
      expect(await levelsIn(file(quantity))).toEqual([['mug', '', 1000]]);
    },
  );

  test.each(['0', '-0', '0.00', '0E+00'])('%s is a level of zero', async (quantity) => {
    expect(await levelsIn(file(quantity))).toEqual([['mug', '', 0]]);
  });

  test.each([
    ['1,000', 1000, 1],
    ['1.000', 1, 1000],
  ])('%s needs --decimal-mark', async (quantity, withPoint, withComma) => {
    expect(await problemIn(file(quantity))).toMatch(/^Line 2: .*--decimal-mark/);
    expect(await levelsIn(file(quantity), { decimalMark: '.' })).toEqual([['mug', '', withPoint]]);
    expect(await levelsIn(file(quantity), { decimalMark: ',' })).toEqual([['mug', '', withComma]]);
  });

  test.each([
    ['10.55', 'fraction'],
    ['0,5', 'fraction'],
    ['-1', 'negative'],
    ['−1', 'negative'],
    ['9007199254740993', 'over the limit'],
    ['1.23457E+11', 'may have been rounded'],
    ['0x10', 'not a plain number'],
    ['12 pcs', 'not a plain number'],
  ])('%s is an error that names its line', async (quantity, cause) => {
    expect(await problemIn(file(quantity))).toMatch(new RegExp(`^Line 2: .*${cause}`));
  });

  test.each(['sku,qty\nmug,1,000', 'sku,qty,\nmug,1,000', 'sku,qty,note\nmug,1,000,'])(
    'a 1,000 without quotes is not read as 1: %j',
    async (text) => {
      expect(await problemIn(text)).toMatch(/^Line 2: .*quotes/);
    },
  );
});

describe('rows', () => {
  test('a blank SKU or quantity is skipped and reported, with the line that an editor shows', async () => {
    const file = 'Title\r\n\r\nsku,name,qty\r\nmug,"two\r\nlines",1\r\n,x,2\r\n\r\ncup,x,\r\npen,x,not stocked\r\n';
    expect((await readLevels(bytes(file), {})).findings.skipped.sample).toMatchObject([
      { line: 6, reason: 'the SKU is blank' },
      { line: 8, reason: 'the quantity is blank' },
      { line: 9, reason: 'the item is not stocked' },
    ]);
  });

  test('a file with nothing but skipped rows is an error', async () => {
    expect(await problemIn('SKU,Qty\nmug,')).toContain('Every row was skipped');
  });

  test('a repeated item names both its lines, however far apart', async () => {
    const between = Array.from({ length: 12_000 }, (_, i) => `s${i},1\n`).join('');
    expect(await problemIn(`sku,qty\nK1,1\n${between}K1 ,1\n`)).toMatch(/^Line 12003: "K1" is already on line 2\b.*$/);
  });

  test('letter case, accents and location tell items apart', async () => {
    expect(await levelsIn('sku,location,qty\na,,1\nA,,1\ná,,1\na,x,1')).toHaveLength(4);
  });

  test('a failed formula that was saved as text is no SKU and no location', async () => {
    expect(await problemIn('sku,qty\n#N/A,1')).toMatch(/^Line 2: the SKU is the error "#N\/A"/);
    expect(await problemIn('sku,location,qty\nmug,#REF!,1')).toMatch(/^Line 2: the location is the error/);
  });

  test('a SKU named Total is kept unless it is the sum of the rows above', async () => {
    expect(await levelsIn('sku,qty\nmug,3\nTotal,4')).toHaveLength(2);
  });

  test('several problems are told at once, with the total of each kind', async () => {
    expect(await problemIn('sku,qty\na,1.5\n..,1\n5.01235E+12,1')).toMatch(/^Line 2.*\nLine 3.*\nLine 4.*rounded/);
    expect(await problemIn(`sku,qty\n${'a,x\n'.repeat(500)}`)).toMatch(/not numbers: 500\b.*\n.*repeated items: 499\b/);
  });

  test('a comma left unquoted does not slide another cell into the quantity', async () => {
    expect(await problemIn('sku,name,qty,note\ncup,Cup,1,\nmug,Mugs,12,5,\n')).toMatch(/^Line 3: the row has 5 cells/);
  });

  test('a quote left open does not swallow the rows after it', async () => {
    expect(await problemIn('sku,qty,name\na,1,x\nb,2,"big\nc,3,x\n')).toMatch(/^Line 3: a quote/);
    expect(await problemIn('sku,qty,name\na,1,"big\nb,2,x\nc,3,"small"\n')).toMatch(/^Line 2: a quote/);
  });

  test('a message carries no control character from the file', async () => {
    expect(await problemIn('sku,qty\n\x1b[2J\x9bm,1')).not.toMatch(/\p{Cc}/u);
  });
});

describe('limits', () => {
  test('a file past 256 MiB is refused by its size, before it is read', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'lastunit-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, 'big.csv');
    writeFileSync(path, 'sku,qty\n');
    truncateSync(path, 2 ** 28 + 1);
    const progress: unknown[] = [];
    const reading = readLevels(path, { onProgress: (step) => progress.push(step) });
    await expect(reading).rejects.toMatchObject({ code: 'too_large', message: expect.stringContaining('256 MiB') });
    expect(progress).toEqual([]);
  });

  test('a file past 5,000,000 lines is refused', async () => {
    expect(await problemIn(`sku,qty\n${'\n'.repeat(5_000_000)}a,1`, {}, 'too_large')).toContain('5000000');
  });

  test('an endless row is refused', async () => {
    expect(await problemIn(`sku,qty\na,1${','.repeat(1_200_000)}`)).toMatch(/^Line 2: the row is longer/);
  });
});
