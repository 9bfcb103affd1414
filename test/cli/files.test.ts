import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { importFile } from '../../dist/files/import.js';
import { manyRows, stockWith } from '../files/stocks.js';
import { workbook, workbookParts, zip } from '../files/workbooks.js';
import { databaseKinds, until } from '../servers/index.js';
import { commandsOn, fileWith, lastunit, MAIN } from './run.js';

const ordersOfOne = (count: number) =>
  fileWith(`order_id,sku,quantity\n${Array.from({ length: count }, (_, i) => `o${i},mug,1\n`).join('')}`);

test('import previews, writes and reports, and export gives the levels back', async () => {
  const { text, json } = commandsOn((await stockWith('sqlite', { mug: 1 })).url);
  const file = fileWith(Buffer.from('Artikel;Menge\ncafé;1.000\nmug;3\ncup;\n', 'latin1'));
  const flags = '--encoding latin1 --decimal-mark , --sku-column Artikel --quantity-column Menge';
  expect((await text(`import ${flags} --dry-run`, file)).stdout.split('\n')).toEqual([
    'Read sku from "Artikel", quantity from "Menge"',
    'Would change:',
    '  line 2: "café" new -> 1000',
    '  line 3: "mug" 1 -> 3',
    'Skipped rows:',
    '  line 4: the quantity is blank',
    '3 rows: 1 new, 1 changed, 0 unchanged, 1 skipped',
    'Nothing was written',
    '',
  ]);
  expect(await json(`import ${flags}`, file)).toMatchObject({ status: 0, created: 1, changed: 1, applied: 2 });
  expect((await text('export')).stdout).toBe('sku,location,onHand,held,version\ncafé,,1000,0,1\nmug,,3,0,2\n');
  expect(await json('export --prefix m')).toMatchObject({ items: [{ sku: 'mug', onHand: 3 }] });
});

test('import exits 2 for a file that is bad or missing, and 1 for one that the stock refuses', async () => {
  const { text } = commandsOn((await stockWith('sqlite', { mug: 1 })).url);
  const stderr = (part: string) => ({ status: 2, stderr: expect.stringContaining(part) });
  expect(await text('import', fileWith('sku,qty\nmug,10.55'))).toMatchObject(stderr('Line 2'));
  expect(await text('import absent.csv')).toMatchObject(stderr('no such file'));
  const refused = await text('import', fileWith('sku,qty,version\nmug,5,9'));
  expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining('--ignore-versions') });
});

test('import saves every problem as a file, and takes the flags that its message names', async () => {
  const { text, json } = commandsOn((await stockWith('sqlite')).url);
  const file = fileWith(`sku,"Köln, Süd",Bonn,note\n${'a,-1,2,x\n'.repeat(30)}b,0.5,1,x\n`);
  const [columns, saved] = [['--location-columns', '"Köln, Süd",Bonn'], fileWith('', 'problems.csv')];
  expect(await text('import', file, ...columns, '--problems', saved)).toMatchObject({ status: 2 });
  expect(readFileSync(saved, 'utf8').match(/"problem"/g)).toHaveLength(30 + 2 * 29 + 1);
  expect(await text('import', file, '--problems', file)).toMatchObject({ status: 2 });
  const report = await json('import --add --negatives zero --repeats last --fractions skip', file, ...columns);
  expect(report).toMatchObject({ status: 0, created: 3, skipped: 59, ignored: ['note'] });
});

test.each([
  ['nested elements', 'xl/worksheets/0.xml', '<worksheet>', '<a>', 'nested XML'],
  ['one cell', 'xl/worksheets/0.xml', '<worksheet><row><c><v>', 'x', 'in one cell'],
  ['shared strings', 'xl/strings.xml', '<sst>', '<si/>', 'shared text'],
])(
  'a small workbook that unzips to 100 MiB of %s is refused in a small heap',
  async (_, part, start, filler, cause) => {
    const parts: Record<string, string | Buffer> = workbookParts({ Stock: [] });
    const links = 'xl/_rels/workbook.xml.rels';
    parts[links] = `${parts[links]}`.replace(
      '<Relationship ',
      '$&Id="t" Type="x/sharedStrings" Target="strings.xml"/>$&',
    );
    parts[part] = Buffer.concat([Buffer.from(start), Buffer.alloc(100 * 2 ** 20, filler)]);
    const run = await lastunit(['import', fileWith(zip(parts), 'a.xlsx')], {
      NODE_OPTIONS: '--max-old-space-size=128',
    });
    expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
  },
);

test('export and history end quietly when their reader leaves, and import reads a pipe', async () => {
  const { url, stock, sell } = await stockWith('sqlite', { mug: 3000 });
  await importFile(stock, Buffer.from(manyRows(15_000)));
  await Promise.all(Array.from({ length: 3000 }, () => sell('mug', 1)));
  const script = `set -eo pipefail; lastunit() { "$0" "$MAIN" "$@"; }
    lastunit export | head -1; lastunit history mug | head -c 7
    printf 'sku,qty\\ncup,2' | lastunit import /dev/stdin >/dev/null 2>&1`;
  const env = { ...process.env, MAIN, LASTUNIT_DB: url };
  const output = await promisify(execFile)('bash', ['-c', script, process.execPath], { env });
  expect(output).toEqual({ stdout: 'sku,location,onHand,held,version\nversion', stderr: '' });
  expect(await stock.get({ sku: 'cup' })).toMatchObject({ onHand: 2 });
});

test('replay takes an invoice whole wherever its rows stand, and a second run takes nothing', async () => {
  const { url, onHand } = await stockWith('sqlite', { a: 5, A: 1, b: 9 });
  const { json } = commandsOn(url);
  const rows = [
    ['InvoiceNo', 'StockCode', 'Quantity'],
    [1001, 'a', 2],
    [1002, 'b', 1],
    [1003, 'a', 2],
    ['C1004', 'b', -1],
    ['C1004', 'b', 3],
    [1001, 'a', 2],
    [1002, 'A', 2],
    [null, 'b', 1],
    [1005, 'nothing', 1],
  ];
  const refusedBy = { insufficient_stock: 2, unknown_sku: 1 };
  const counts = { status: 0, accepted: 1, refused: 3, refusedBy, skipped: 1, rowsSkipped: 1 };
  expect(await json('replay --concurrency 1', fileWith(rows.join('\n')))).toMatchObject({ ...counts, replayed: 0 });
  expect(await json('replay', fileWith(workbook(rows), 'orders.xlsx'))).toMatchObject({ ...counts, replayed: 1 });
  expect([await onHand('a'), await onHand('A'), await onHand('b')]).toEqual([1, 1, 9]);
});

test('replay sends nothing from a file with a bad line, and takes other columns and a prefix by flag', async () => {
  const { url, stock } = await stockWith('sqlite', { mug: 5 });
  const { json } = commandsOn(url);
  const words = 'replay --order-column Name --id-prefix shop-';
  const file = 'Name,Lineitem quantity,Lineitem sku\n#1,2,mug\n';
  const bad = await json(words, fileWith(`${file}#2,0.5,mug`));
  expect(bad).toMatchObject({ status: 2, code: 'invalid_file', message: expect.stringMatching(/^Line 3/) });
  expect(await json(words, fileWith(file))).toMatchObject({ accepted: 1, replayed: 0 });
  expect(await stock.getDeduction({ id: 'shop-#1' })).toMatchObject({ lines: [{ sku: 'mug', quantity: 2 }] });
});

test('replay fills rows from a list, export takes filters, and import records a shortfall when told to', async () => {
  const { url, stock } = await stockWith('sqlite');
  const { text, json } = commandsOn(url);
  await importFile(stock, Buffer.from('sku,location,qty\nmug,a,1\nmug,b,5\nmug,c,5'));
  const orders = fileWith('order,sku,location,qty\n1,mug,,2\n2,mug,c,1');
  expect(await json('replay --split never', orders)).toMatchObject({ status: 2 });
  expect(await json('replay --from a,b --split avoid', orders)).toMatchObject({ accepted: 2 });
  expect((await text('export --search MU --at-most 3')).stdout).toMatch(/\nmug,a,1,0,1\nmug,b,3,0,2\n$/);

  await stock.deduct({ id: 'cart', holdSeconds: 600, lines: [{ sku: 'mug', location: 'c', quantity: 3 }] });
  const count = fileWith('sku,location,qty\nmug,c,1');
  expect(await text('import', count)).toMatchObject({ status: 1, stdout: expect.stringContaining('--allow-short') });
  expect(await json('import --allow-short', count)).toMatchObject({ status: 0, applied: 1 });
  expect(await stock.get({ sku: 'mug', location: 'c' })).toMatchObject({ onHand: 1, available: -2 });
});

test('a replay stopped by Ctrl-C reports exactly what it took', async () => {
  const { url, onHand } = await stockWith('sqlite', { mug: 10_000 });
  const run = commandsOn(url).text('replay --concurrency 1 --json', ordersOfOne(10_000));
  await until('the first order', async () => (await onHand('mug')) !== 10_000);
  run.child.kill('SIGINT');
  const { status, stdout } = await run;
  const { accepted, stopped } = JSON.parse(stdout);
  expect([status, stopped.code, await onHand('mug')]).toEqual([3, 'interrupted', 10_000 - accepted]);
});

test.each(databaseKinds)('after a replay is killed, two more at once take no order twice, on %s', async (kind) => {
  const { url, stock, onHand } = await stockWith(kind, { mug: 10_000 });
  const { text, json } = commandsOn(url);
  const file = ordersOfOne(3000);
  const first = text('replay --concurrency 1', file);
  await until('the first order', async () => (await onHand('mug')) !== 10_000);
  first.child.kill('SIGKILL');
  await first;
  const runs = await Promise.all([1, 2].map(() => json('replay --concurrency 256', file)));
  expect(runs).toMatchObject([1, 2].map(() => ({ status: 0, accepted: 3000 })));
  expect(await onHand('mug')).toBe(7000);
  expect(await stock.audit()).toMatchObject({ ok: true, deductions: 3000 });
});
