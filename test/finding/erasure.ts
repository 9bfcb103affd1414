import { openStock, type Stock, type StockOptions } from 'lastunit';
import { expect, onTestFinished, test } from 'vitest';
import { tableNames } from '../../dist/store/tables.js';
import { atOnce, DONE, lines, shopOn } from '../behaviour/shop.js';
import type { Backing } from '../behaviour/way.js';
import { allEvents, brief } from '../feed/copy.js';
import { runSql, until } from '../servers/index.js';
import { expectSound } from '../stock/fixture.js';

const [NAME, PHONE] = ['owner-to-forget', 'phone-to-forget'];

/** Every cell of every table, as text. */
async function dump(url: string): Promise<string> {
  const cells = [];
  for (const table of tableNames('lastunit_')) cells.push(await runSql(url, `SELECT * FROM ${table}`));
  return cells.flat().flatMap(Object.values).map(String).join('\n');
}

/** Erasure in one kind of deployment. */
export function erasureTest(
  name: string,
  backing: Backing,
  open: (options: StockOptions) => Promise<Stock> = openStock,
) {
  test(`erasure leaves the name and the metadata in no table on ${name}, while sales go on`, async () => {
    const { url, options, drop } = await backing();
    const [stock, other] = await Promise.all([open({ ...options, url }), open({ ...options, url })]);
    onTestFinished(() => Promise.all([stock.close(), other.close()]).then(drop));
    const [shop, rival] = [shopOn(stock), shopOn(other)];
    await shop.fill({ X: 5000, 'Y@north': 50 });
    const theirs = { owner: NAME, metadata: { phone: PHONE } };
    await shop.take('overdue', { X: 1 }, { ...theirs, holdSeconds: 1 });
    await atOnce(600, (n) => shop.take(`o${n}`, { X: 1 }, theirs));
    for (const id of ['held', 'still-held']) {
      await shop.take(id, { X: 1, Y: 1 }, { ...theirs, holdSeconds: 600, from: ['north', ''] });
    }
    await shop.take('paid', { X: 3 }, { ...theirs, shipLater: true });
    await stock.amend({ id: 'a', deductionId: 'paid', lines: lines({ X: 4 }) });
    await stock.ship({ id: 's', deductionId: 'paid', lines: lines({ X: 1 }) });
    await shop.give('o1', 'r', { X: 1 });
    await shop.cancel({ id: 'o2' });
    await shop.take('other', { X: 1 }, { owner: 'stays' });
    await until('the expiry', async () => (await allEvents(stock)).map(brief).includes('deduction.expired overdue'));
    const before = await dump(url);
    expect([NAME, PHONE].filter((text) => before.includes(text))).toEqual([NAME, PHONE]);

    const [erasure, ...others] = await Promise.all([
      stock.forgetOwner({ owner: NAME }),
      ...[3, 4, 5].map((n) => rival.cancel({ id: `o${n}` })),
      rival.confirm({ id: 'held' }),
      rival.take('meanwhile', { X: 1 }),
    ]);
    expect([erasure, others]).toMatchObject([{ deductions: 604 }, Array(5).fill(DONE)]);
    const after = await dump(url);
    expect([NAME, PHONE, 'stays'].filter((text) => after.includes(text))).toEqual(['stays']);
    await expectSound(stock);
  });
}
