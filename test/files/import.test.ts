import { openStock } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { importFile } from '../../dist/files/import.js';
import { databaseKinds, serverKinds, startProxy } from '../servers/index.js';
import { manyRows, stockWith } from './stocks.js';

const load = (stock, text: string, options = {}) => importFile(stock, Buffer.from(text), options);

/** The stock, with `step` run between the import's check and each of its writes. */
const beforeCount = (stock, step: () => unknown) => ({
  getMany: (request) => stock.getMany(request),
  history: (request) => stock.history(request),
  list: (request) => stock.list(request),
  count: async (request) => {
    await step();
    return stock.count(request);
  },
});

describe.each(databaseKinds)('on %s', (kind) => {
  test('export 10, sell 4, import the unchanged file: 6 are left', async () => {
    const { stock, exported, sell, onHand } = await stockWith(kind, { X: 10 });
    const file = await exported();
    await sell('X', 4);
    expect(await load(stock, file)).toMatchObject({ ok: true, unchanged: 1, applied: 0 });
    expect(await onHand('X')).toBe(6);
  });

  test('an edited export keeps the sales made meanwhile, and applies its difference once', async () => {
    const { stock, exported, sell, onHand } = await stockWith(kind, { X: 10, Y: 5 });
    const file = (await exported()).replace('X,,10', 'X,,15');
    await sell('X', 4);
    const changes = [{ line: 2, sku: 'X', location: '', before: 6, after: 11 }];
    expect(await load(stock, file, { dryRun: true })).toMatchObject({ changed: 1, applied: 0, changes });
    expect(await onHand('X')).toBe(6);
    const sellingToo = beforeCount(stock, () => sell('X', 1));
    expect(await load(sellingToo, file)).toMatchObject({ ok: true, changed: 1, unchanged: 1, applied: 1 });
    expect(await load(stock, file)).toMatchObject({ ok: true, unchanged: 2, applied: 0 });
    expect(await load(stock, file.replace('Y,,5', 'Y,,7'))).toMatchObject({ ok: true, applied: 1 });
    expect([await onHand('X'), await onHand('Y')]).toEqual([10, 7]);
  });

  test('two imports of one versioned file, both checked before either writes, apply it once', async () => {
    const { stock, url, exported, onHand } = await stockWith(kind, { X: 10 });
    const other = await openStock({ url });
    const file = (await exported()).replace('X,,10', 'X,,15');
    const overtaken = beforeCount(stock, () => load(other, file).finally(() => other.close()));
    expect(await load(overtaken, file)).toMatchObject({ ok: true, applied: 0, unchanged: 1, changes: [] });
    expect(await onHand('X')).toBe(15);
  });

  test('an export restores its levels into an empty database, with every name unchanged', async () => {
    const names = ['007', '7', 'a', 'A', 'á', '=1+1', "'=1+1", '-5', '@x', 'a;=b', 'a,"b"', '1.23457E+12', '杯子'];
    const source = await stockWith(kind, Object.fromEntries(names.map((sku, i) => [sku, i + 1])));
    await source.sell('007', 1);
    await source.sell('A', 2, { holdSeconds: 600 });
    await source.stock.adjust({ id: 'far', lines: [{ sku: 'a', location: '+east', delta: Number.MAX_SAFE_INTEGER }] });
    const { stock } = await stockWith(kind);
    expect(await load(stock, await source.exported())).toMatchObject({ ok: true, created: 14, applied: 14 });
    const levels = async (of) => (await of.list()).items.map(({ sku, location, onHand }) => [sku, location, onHand]);
    expect(await levels(stock)).toEqual(await levels(source.stock));
    expect(await stock.audit()).toMatchObject({ ok: true });
  });
});

test('a restore repeated after sales gives nothing back, even when the versions have come to match', async () => {
  const { stock, sell, onHand } = await stockWith('sqlite');
  const file = 'sku,onHand,version\nW,0,9\nX,10,2\nY,10,50\n';
  await load(stock, file);
  await Promise.all([sell('X', 4), sell('Y', 4)]);
  for (const dryRun of [true, false])
    expect(await load(stock, file, { dryRun })).toMatchObject({ ok: true, unchanged: 3 });
  expect([await onHand('W'), await onHand('X'), await onHand('Y')]).toEqual([0, 6, 6]);
});

test('a file without versions sets its levels each time, and only where they differ', async () => {
  const { stock, sell, onHand } = await stockWith('sqlite');
  const file = 'sku,qty\nX,10\nY,5\nZ,0\n';
  expect(await load(stock, file)).toMatchObject({ created: 3 });
  await sell('X', 4);
  expect(await load(stock, file)).toMatchObject({ changed: 1, unchanged: 2, applied: 1 });
  expect([await onHand('X'), await onHand('Z')]).toEqual([10, 0]);
  expect((await stock.history({ sku: 'Y' }))?.items).toHaveLength(1);
});

test('an import sent again under its own id sets no level twice', async () => {
  const { stock, sell, onHand } = await stockWith('sqlite');
  await load(stock, 'sku,qty\nX,10\nY,1', { id: 'upload-1' });
  await sell('X', 4);
  expect(await load(stock, 'sku,qty\nX,10\nY,1', { id: 'upload-1' })).toMatchObject({ ok: true, applied: 0 });
  expect(await onHand('X')).toBe(6);
});

test('"K1 " updates K1, and makes no look-alike', async () => {
  const { stock } = await stockWith('sqlite', { K1: 1 });
  await load(stock, 'sku,qty\n"K1 ",3.0000\n');
  expect((await stock.list()).items).toMatchObject([{ sku: 'K1', onHand: 3 }]);
});

test('a fraction on the last of many lines leaves everything unwritten', async () => {
  const { stock } = await stockWith('sqlite');
  await expect(load(stock, `${manyRows(6000)}z,10.55`)).rejects.toThrow(/^Line 6002: .*fraction/);
  expect((await stock.list()).items).toEqual([]);
});

test('a level below what is held, on the last of many lines, leaves everything unwritten', async () => {
  const { stock, sell } = await stockWith('sqlite', { z: 5 });
  await sell('z', 3, { holdSeconds: 600 });
  const report = await load(stock, `${manyRows(6000)}z,2`);
  expect(report).toMatchObject({ ok: false, applied: 0, refusals: [{ line: 6002, code: 'insufficient_stock' }] });
  expect(report.changes).toHaveLength(100);
  expect((await stock.list()).items).toHaveLength(1);
});

test('an export is refused where another count came first, unless its versions are ignored', async () => {
  const { stock, exported, onHand } = await stockWith('sqlite', { X: 10 });
  const file = (await exported()).replace('X,,10', 'X,,15');
  await stock.count({ id: 'stocktake', lines: [{ sku: 'X', onHand: 8 }] });
  expect(await load(stock, file)).toMatchObject({ ok: false, refusals: [{ line: 2, code: 'version_mismatch' }] });
  expect(await load(stock, 'sku,qty,version\nX,15,99')).toMatchObject({ refusals: [{ code: 'version_mismatch' }] });
  await load(stock, file, { ignoreVersions: true });
  expect(await onHand('X')).toBe(15);
});

test('the preview is right for an item that has sold over a thousand times since the export', async () => {
  const { stock, exported, sell } = await stockWith('sqlite', { X: 2000 });
  const file = (await exported()).replace('X,,2000', 'X,,1990');
  await Promise.all(Array.from({ length: 1200 }, () => sell('X', 1)));
  expect((await load(stock, file)).changes).toMatchObject([{ before: 800, after: 790 }]);
  expect(await stock.get({ sku: 'X' })).toMatchObject({ onHand: 790 });
});

test('an export in which a spreadsheet turned 007 into 7 is refused, while a row added with no version is taken', async () => {
  const { stock, exported } = await stockWith('sqlite', { '007': 3, mug: 1 });
  const file = await exported();
  expect(await load(stock, file.replace('007', '7'))).toMatchObject({ refusals: [{ sku: '7', code: 'unknown_sku' }] });
  expect(await load(stock, `${file}cup,,4,,\n`)).toMatchObject({ ok: true, created: 1, unchanged: 2 });
});

test('an interrupted import says what was applied, and a second run finishes it', async () => {
  const { stock, onHand } = await stockWith('sqlite');
  const controller = new AbortController();
  const file = manyRows(5010);
  const report = await load(
    beforeCount(stock, () => controller.abort()),
    file,
    { signal: controller.signal },
  );
  expect(report).toMatchObject({ ok: false, applied: 5000, stopped: { code: 'interrupted', line: 5002 } });
  expect([await onHand('s4999'), await onHand('s5000')]).toEqual([1, undefined]);
  expect(await load(stock, file)).toMatchObject({ ok: true, unchanged: 5000, applied: 10 });
});

test('an import refused half way, for a hold made after its check, says what was applied', async () => {
  const { stock, sell, onHand } = await stockWith('sqlite', { z: 5 });
  const holding = beforeCount(stock, () => sell('z', 3, { holdSeconds: 600 }));
  const { applied, stopped } = await load(holding, `${manyRows(5010)}z,2`);
  expect(stopped).toMatchObject({ code: 'insufficient_stock', refused: true, line: 5002 });
  expect(stopped?.message).toMatch(/^Line 5012: /);
  expect([applied, await onHand('s4999'), await onHand('s5000'), await onHand('z')]).toEqual([5000, 1, undefined, 5]);
});

test.each(serverKinds.slice(0, 1))('an import that loses %s at its commit names the lines in doubt', async (kind) => {
  const { url, stock } = await stockWith(kind);
  const proxy = await startProxy(url);
  const distant = await openStock({ url: proxy.url, deadlineMs: 3000 });
  onTestFinished(() => distant.close().then(proxy.close));
  const cutOff = beforeCount(distant, () => {
    proxy.onRequest = (sent) => {
      if (!/\bCOMMIT\b/i.test(sent.toString('latin1'))) return;
      proxy.droppingReplies = true;
    };
  });
  const { stopped } = await load(cutOff, 'sku,qty\nX,1\nY,2\n');
  proxy.droppingReplies = false;
  proxy.onRequest = undefined;
  proxy.cutAll();
  expect(stopped).toMatchObject({ code: 'outcome_unknown', line: 2, unknownToLine: 3 });
  expect(await load(stock, 'sku,qty\nX,1\nY,2\n')).toMatchObject({ ok: true, unchanged: 2 });
});
