import { expect, test } from 'vitest';
import { tableNames } from '../../dist/store/tables.js';
import { atOnce, DONE, lines } from '../behaviour/shop.js';
import { databaseKinds, runSql } from '../servers/index.js';
import { expectSound, open, stocked } from '../stock/fixture.js';
import { allDeductions } from './suite.js';

const [NAME, PHONE] = ['owner-to-forget', 'phone-to-forget'];

/** Every cell of every table, as text. */
async function dump(url: string): Promise<string> {
  const tables = await Promise.all(tableNames('lastunit_').map((table) => runSql(url, `SELECT * FROM ${table}`)));
  return tables.flat().flatMap(Object.values).map(String).join('\n');
}

test.each(databaseKinds)(
  'erasure leaves the name and the metadata in no table on %s, while sales go on',
  async (kind) => {
    const { url, stock, shop } = await stocked(kind, { X: 5000, 'Y@north': 50 });
    const theirs = { owner: NAME, metadata: { phone: PHONE } };
    await atOnce(600, (n) => shop.take(`o${n}`, { X: 1 }, theirs));
    await shop.take('held', { X: 1, Y: 1 }, { ...theirs, holdSeconds: 600, from: ['north', ''] });
    await shop.take('paid', { X: 3 }, { ...theirs, shipLater: true });
    await stock.amend({ id: 'a', deductionId: 'paid', lines: lines({ X: 4 }) });
    await stock.ship({ id: 's', deductionId: 'paid', lines: lines({ X: 1 }) });
    await shop.give('o1', 'r', { X: 1 });
    await shop.cancel({ id: 'o2' });
    await shop.take('other', { X: 1 }, { owner: 'stays' });
    expect(await dump(url)).toMatch(new RegExp(`(?=.*${NAME})(?=.*${PHONE})`, 's'));

    const rival = (await open(url)).shop;
    const [erasure, ...others] = await Promise.all([
      stock.forgetOwner({ owner: NAME }),
      ...[3, 4, 5].map((n) => rival.cancel({ id: `o${n}` })),
      rival.confirm({ id: 'held' }),
    ]);
    expect([erasure, others]).toMatchObject([{ deductions: 602 }, Array(4).fill(DONE)]);
    const after = await dump(url);
    expect([NAME, PHONE, 'stays'].map((text) => after.includes(text))).toEqual([false, false, true]);
    await expectSound(stock);
  },
);

test.each(databaseKinds)('a SKU lists its deductions in order on %s after the clock was set back', async (kind) => {
  const { url, stock, shop } = await stocked(kind, { X: 50 });
  for (const id of ['a', 'b']) await shop.take(id, { X: 1 });
  // This is what a sale leaves behind when it is made under a clock that is an hour ahead.
  await runSql(url, 'UPDATE lastunit_items SET latest_ms = latest_ms + 3600000');
  for (const id of ['c', 'd']) await shop.take(id, { X: 1 });
  const ids = async (newestFirst: boolean) =>
    (await allDeductions(stock, { sku: 'X', limit: 1, newestFirst })).map(({ id }) => id);
  expect([await ids(false), await ids(true)]).toEqual([[...'abcd'], [...'dcba']]);
});
