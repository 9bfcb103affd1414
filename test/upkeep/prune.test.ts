import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ArchiveRecord, Stock } from 'lastunit';
import { describe, expect, test } from 'vitest';
import { atOnce, DONE, LATER, lines, REPLAYED, refused } from '../behaviour/shop.js';
import { commandsOn } from '../cli/run.js';
import { createDatabase, databaseKinds, runSql, temporaryDir, until } from '../servers/index.js';
import { ending, expectSound, open, stocked } from '../stock/fixture.js';
import { boundary } from './boundary.js';
import { upkeepSuite } from './suite.js';

const idsOf = async (stock: Stock, filter = {}) => (await stock.listDeductions(filter)).items.map(({ id }) => id);

describe.each(databaseKinds)('pruning on %s', (kind) => {
  test('removes what is old and over, and keeps balances, numbers, totals and all that is still alive', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 100, idle: 5 });
    await shop.take('old', { X: 3 }, { owner: 'ann' });
    await shop.change('old', 'more', { X: 4 });
    await shop.give('old', 'rma', { X: 1 });
    await shop.take('dropped', { X: 1 }, { owner: 'bob' });
    await shop.cancel({ id: 'dropped' });
    await shop.cancel({ id: 'tombstone' });
    await shop.hold('cart', { X: 2 });
    await shop.take('unshipped', { X: 2 }, LATER);
    await shop.take('returned late', { X: 2 });
    const [before, { version }] = [await boundary(), await shop.item('X')];
    await shop.give('returned late', 'rma', { X: 1 });
    await shop.take('young', { X: 1 });
    const items = await shop.list();

    const removed = { ok: true, before: before.toISOString(), movements: version + 1, deductions: 3, changes: 1 };
    expect(await stock.prune({ before, dryRun: true })).toEqual({ ...removed, dryRun: true });
    const archived: ArchiveRecord[] = [];
    const [old, ledger] = [await shop.getDeduction({ id: 'old' }), await shop.ledger('X')];
    const archive = async (records: ArchiveRecord[]) => void archived.push(...records);
    expect(await stock.prune({ before, archive })).toEqual({ ...removed, dryRun: false });
    expect(archived).toContainEqual({ type: 'deduction', ...old });
    expect(archived.filter((record) => 'sku' in record && record.sku === 'X')).toEqual(
      ledger.slice(0, version).map((one) => ({ type: 'movement', ...one })),
    );
    await expectSound(stock);
    expect(await shop.list()).toEqual(items);

    const alive = ['cart', 'returned late', 'unshipped', 'young'];
    expect([(await idsOf(stock)).sort(), (await idsOf(stock, { sku: 'X' })).sort()]).toEqual([alive, alive]);
    for (const table of ['lookups', 'returns', 'steps']) {
      const cells = (await runSql(url, `SELECT * FROM lastunit_${table}`)).flatMap(Object.values);
      expect(cells.join(' '), table).not.toMatch(/old|dropped|tombstone/);
    }
    const rest = { items: ledger.slice(version), next: null, firstVersion: version + 1 };
    expect(await shop.history({ sku: 'X', limit: 2 })).toEqual(rest);
    expect(await shop.history({ sku: 'X', limit: 2, newestFirst: true })).toEqual({
      ...rest,
      items: rest.items.toReversed(),
    });
    expect(await shop.history({ sku: 'idle' })).toEqual({ items: [], next: null, firstVersion: 2 });

    const count = (asOfVersion: number) => shop.count({ id: 'c', lines: [{ sku: 'X', onHand: 90, asOfVersion }] });
    expect(await count(version - 1)).toMatchObject({
      code: 'version_mismatch',
      message: expect.stringContaining('pruned'),
    });
    expect(await count(version)).toEqual(DONE);
    expect(await shop.item('X')).toMatchObject({ onHand: 90 });
    const limited = { id: 'limited', owner: 'ann', lines: [{ sku: 'X', quantity: 1, ownerLimit: 3 }] };
    expect(await shop.deduct(limited)).toMatchObject(refused('owner_limit'));
    expect(await shop.give('old', 'again', { X: 1 })).toMatchObject(refused('unknown_deduction'));
    expect(await shop.take('old', { X: 1, idle: 1 })).toMatchObject({
      ...DONE,
      deduction: { lines: [{ serial: 13 }, { serial: 1 }] },
    });
    expect(await shop.hold('cart', { X: 2 })).toMatchObject(REPLAYED);
    expect([await shop.confirm({ id: 'cart' }), await shop.send('unshipped', 'parcel')]).toMatchObject([DONE, DONE]);
    await expectSound(stock);

    expect(await stock.prune({ before: await boundary() })).toMatchObject({ deductions: 5 });
    await stock.forgetOwner({ owner: 'ann' });
    expect(await stock.audit()).toEqual({ ok: true, items: 2, movements: 0, deductions: 0, problems: [] });
    expect(await runSql(url, 'SELECT * FROM lastunit_lookups')).toEqual([]);
    expect(await runSql(url, `SELECT * FROM lastunit_owners WHERE owner = 'ann'`)).toEqual([]);

    // With no ledger left, the checkpoint still shows damage, and is enough to repair it.
    await runSql(url, `DELETE FROM lastunit_items WHERE sku = 'idle'`);
    expect(await ending(shop.take('next', { idle: 1 }))).toMatchObject({ code: 'corrupt' });
    expect(await stock.audit({ repair: true })).toMatchObject({ ok: true });
    expect(await shop.take('next', { idle: 4 })).toMatchObject({ deduction: { lines: [{ serial: 2 }] } });
  });

  test('removes nothing that the archive has not taken, and can stop at any step while sales go on', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 1e6, Y: 1e6 });
    const sale = (n: number) => ({ type: 'deduct', id: `old${n}`, lines: lines({ X: 1, Y: 1 }), owner: `p${n % 7}` });
    await shop.batch({ commands: Array.from({ length: 600 }, (_, n) => sale(n)) });
    const before = await boundary();
    let [selling, sold] = [true, 0];
    const sales = atOnce(2, async () => {
      while (selling) expect(await shop.take(`new${sold++}`, { X: 1 }, { owner: 'p1' })).toMatchObject(DONE);
    });
    const archived = new Set<string>();
    try {
      for (let done = false; !done; ) {
        let calls = 0;
        const archive = async (records: any[]) => {
          if (calls++ > 0) throw new Error('disk full');
          for (const { type, id, sku, version } of records) archived.add(`${type} ${id} ${sku} ${version}`);
        };
        const end = await ending(stock.prune({ before, archive }));
        done = end.ok === true;
        if (!done) expect(end.message).toBe('disk full');
        await expectSound(stock);
      }
    } finally {
      selling = false;
      await sales;
    }
    expect(archived.size).toBe(600 + 1202 + 1);
    expect(await (await open(url)).stock.audit()).toMatchObject({ ok: true, deductions: sold, movements: sold });
    expect(await shop.available('X')).toBe(1e6 - 600 - sold);
  });

  test('keeps a deduction that is returned to after it was archived', async () => {
    const { stock, shop } = await stocked(kind, { X: 10 });
    await shop.take('sale', { X: 2 });
    const archive = async () => void (await shop.give('sale', 'rma', { X: 1 }));
    expect(await stock.prune({ before: await boundary(), archive })).toMatchObject({ deductions: 0, movements: 2 });
    expect(await shop.getDeduction({ id: 'sale' })).toMatchObject({ returns: [{ id: 'rma' }] });
    await expectSound(stock);
  });
});

for (const kind of databaseKinds) upkeepSuite(kind, () => createDatabase(kind));
upkeepSuite('SQLite in memory', async () => ({ url: 'sqlite::memory:', drop: async () => {} }), { reachable: false });

test('pruning leaves a broken ledger for the audit to find', async () => {
  const { url, stock, shop } = await stocked('sqlite', { X: 10 });
  for (const id of ['a', 'b']) await shop.take(id, { X: 1 });
  await runSql(url, 'DELETE FROM lastunit_movements WHERE version = 2');
  expect(await stock.prune({ before: await boundary() })).toMatchObject({ movements: 1 });
  expect((await stock.audit()).problems).toEqual(['item "X" has a movement 3 that follows movement 1']);
});

test('pruning refuses a request that it might misread', async () => {
  const { stock } = await stocked('sqlite', { X: 10 });
  const before = new Date();
  const requests: any[] = [
    {},
    { before: 400 },
    { before: '400d' },
    { before: '2025-01-01T00:00' },
    { before, dryrun: true },
    { before, archive: 'file' },
  ];
  for (const request of requests) expect(await ending(stock.prune(request))).toMatchObject({ code: 'invalid_request' });
  expect(await ending(stock.prune({ before, signal: AbortSignal.abort() }))).toMatchObject({ code: 'unavailable' });
  expect(await stock.audit()).toMatchObject({ movements: 1 });
});

test('the command line resumes after a kill, and its archive then has every deduction', async () => {
  const { url, stock, shop } = await stocked('sqlite', { X: 1e6 });
  await shop.batch({
    commands: Array.from({ length: 3000 }, (_, n) => ({ type: 'deduct', id: `s${n}`, lines: lines({ X: 1 }) })),
  });
  const [{ text, json }, file] = [commandsOn(url), join(temporaryDir(), 'archive.jsonl')];
  expect(await text('prune --older-than 400')).toMatchObject({ status: 2, stderr: expect.stringContaining('400d') });
  expect(await text('prune --older-than 0s --archive', join(file, 'nowhere'))).toMatchObject({ status: 2 });
  expect((await text('prune --older-than 0s --dry-run')).stdout).toMatch(
    /^Would remove 3,001 movements, 3,000 deductions and 1 change /,
  );

  if (process.platform === 'linux') {
    const full = await text('prune --older-than 0s --archive /dev/full');
    expect(full).toMatchObject({ status: 3, stderr: expect.stringContaining('The archive cannot be written: ENOSPC') });
    expect(await stock.audit()).toMatchObject({ ok: true, deductions: 3000 });
  }

  writeFileSync(file, '{"half a line');
  const killed = text('prune --older-than 0s --archive', file);
  await until('the first deductions to go', async () => (await shop.getDeduction({ id: 's0' })) === undefined);
  killed.child.kill('SIGKILL');
  await killed;
  await expectSound(stock);
  expect(await json('prune --older-than 0s --archive', file)).toMatchObject({ status: 0, ok: true });
  expect(await stock.audit()).toMatchObject({ ok: true, movements: 0, deductions: 0 });
  const whole = readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.startsWith('{"type":"deduction"') && line.endsWith(']}'));
  expect(new Set(whole.map((line) => JSON.parse(line).id)).size).toBe(3000);
});
