import { describe, expect, test } from 'vitest';
import { importFile } from '../../dist/files/import.js';
import { readOrders } from '../../dist/files/orders.js';
import { replayOrders } from '../../dist/files/replay.js';
import { databaseKinds } from '../servers/index.js';
import { manyRows, stockWith } from './stocks.js';
import { formatted, workbook } from './workbooks.js';

const load = (stock, text: string, options = {}) => importFile(stock, Buffer.from(text), options);
const messagesOf = (report) => report.warnings.map(({ message }) => message);

describe('a delivery', () => {
  const add = { add: true };

  test.each(databaseKinds)('adds once, unless an id names a new one, on %s', async (kind) => {
    const { stock, sell, onHand } = await stockWith(kind, { X: 10 });
    const file = 'sku,qty\nX,5\nY,2\nX,1\n';
    expect(await load(stock, file, add)).toMatchObject({ created: 1, changed: 1, applied: 2 });
    await sell('X', 4);
    for (const dryRun of [true, false]) {
      const again = await load(stock, file.replaceAll(',', ';'), { ...add, dryRun });
      expect(again).toMatchObject({ ok: true, changed: 0, replayed: 2, applied: 0 });
    }
    expect(await load(stock, file, { ...add, id: 'note-2' })).toMatchObject({ applied: 2 });
    expect(await load(stock, file, { ...add, id: 'note-2' })).toMatchObject({ ok: true, applied: 0, replayed: 2 });
    expect([await onHand('X'), await onHand('Y')]).toEqual([18, 4]);
  });

  test("is refused under another delivery's id", async () => {
    const { stock, onHand } = await stockWith('sqlite');
    await load(stock, 'sku,qty\nX,5', { ...add, id: 'note' });
    const report = await load(stock, 'sku,qty\nX,6', { ...add, id: 'note' });
    expect(report).toMatchObject({ ok: false, stopped: { code: 'id_reused', refused: true } });
    expect(await onHand('X')).toBe(5);
  });

  test('that was interrupted adds only the rest on its second run', async () => {
    const { stock, onHand } = await stockWith('sqlite');
    const stop = new AbortController();
    const onProgress = ({ phase }) => phase === 'write' && stop.abort();
    const file = manyRows(5010);
    expect(await load(stock, file, { ...add, signal: stop.signal, onProgress })).toMatchObject({ applied: 5000 });
    expect(await load(stock, file, add)).toMatchObject({ ok: true, applied: 10, replayed: 5000 });
    expect([await onHand('s0'), await onHand('s5009')]).toEqual([1, 1]);
  });
});

test('a new name that looks like an existing one gets a warning that names both', async () => {
  const { stock } = await stockWith('sqlite');
  await load(stock, 'sku,location,qty\n00501,Berlin,1\nmug,Berlin,1');
  const preview = async (rows: string) => messagesOf(await load(stock, `sku,location,qty\n${rows}`, { dryRun: true }));
  expect(await preview('mug,BERLIN,2')).toEqual(['Line 2: the location "BERLIN" is new, and looks like "Berlin"']);
  expect(await preview('501,Berlin,2')).toEqual(['Line 2: the SKU "501" is new, and looks like "00501"']);
  expect(await preview('mug,,2')).toEqual(['Line 2: "mug" is new with no location, and already exists at "Berlin"']);
  expect(await preview('mug,Paris,2\n501,Berlin,2\n00501,Berlin,2')).toEqual([]);
});

test('a file that gives a location to items that had none warns that their units would count twice', async () => {
  const { stock } = await stockWith('sqlite', { mug: 5, cup: 0 });
  const preview = async (rows: string) => messagesOf(await load(stock, `sku,Lager,qty\n${rows}`, { dryRun: true }));
  expect(await preview('mug,Nord,5\ncup,Nord,1')).toEqual([
    'Line 2: "mug" is new at "Nord", and already has units with no location, which stay on sale',
  ]);
  expect(await preview('mug,Nord,5\nmug,,0')).toEqual([]);
});

test('an export whose every SKU has lost its zeros is refused', async () => {
  const { stock, exported } = await stockWith('sqlite', { '00501': 3, '00502': 1 });
  const report = await load(stock, (await exported()).replaceAll('0050', '50'));
  expect(report).toMatchObject({ ok: false, refused: 2, created: 0, applied: 0, changes: [] });
  expect((await stock.list()).items).toHaveLength(2);
});

describe('an item that an earlier release named otherwise', () => {
  const file = "Handle,Variant SKU,Variant Inventory Qty\nh,'2041,3\nh,'2042,4\nh,'2043,5";

  test('is used, with a warning, where only it exists', async () => {
    const { stock } = await stockWith('sqlite', { "'2041": 1, "'2042": 1, '2042': 1 });
    expect((await load(stock, file)).warnings).toMatchObject([{ kind: 'formerName', count: 1 }]);
    const levels = (await stock.list()).items.map(({ sku, onHand }) => `${sku}=${onHand}`);
    expect(levels).toEqual(["'2041=3", "'2042=1", '2042=4', '2043=5']);
  });

  test('is left to the row that names it outright', async () => {
    const { stock, onHand } = await stockWith('sqlite', { '1.1': 1 });
    await importFile(
      stock,
      workbook([
        ['sku', 'qty'],
        [formatted(1.1, '0.00'), 2],
        ['1.1', 3],
      ]),
    );
    expect([await onHand('1.10'), await onHand('1.1')]).toEqual([2, 3]);
  });

  test('is the one that a replay takes from', async () => {
    const { stock, onHand } = await stockWith('sqlite', { "'2041": 5 });
    const orders = await readOrders(Buffer.from("Name,Lineitem quantity,Lineitem sku\n#1,2,'2041\n#2,1,'2041"), {});
    expect(await replayOrders(stock, orders, { concurrency: 1 })).toMatchObject({ accepted: 2 });
    expect(await onHand("'2041")).toBe(2);
  });
});
