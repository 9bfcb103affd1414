import type { Stock } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce } from '../behaviour/shop.js';
import { connectSql, databaseKinds } from '../servers/index.js';
import { expectSound, open, stocked } from './fixture.js';

/** The table, the edit, and a name that the report must give. */
const EDITS: Record<string, [table: string, edit: string, culprit: string]> = {
  'a balance': ['items', `SET available = available + 1 WHERE sku = 'mug'`, 'mug'],
  'units moved to held': ['items', `SET available = available - 1, held = held + 1 WHERE sku = 'mug'`, 'mug'],
  'a version': ['items', `SET version = version + 1 WHERE sku = 'mug'`, 'mug'],
  'the last ticket number': ['items', `SET issued = issued - 1 WHERE sku = 'mug'`, 'mug'],
  'a deleted item': ['items', `WHERE sku = 'cup'`, 'cup'],
  "a movement's balance": ['movements', `SET available_after = 99 WHERE sku = 'mug' AND version = 2`, 'mug'],
  "a movement's order": ['movements', `SET entries = REPLACE(entries, 'sale', 'other')`, 'sale'],
  'a deleted movement': ['movements', `WHERE sku = 'mug' AND version = 2`, 'mug'],
  "a deduction's quantity": [
    'deductions',
    `SET taken_lines = REPLACE(taken_lines, ',3,', ',4,') WHERE id = 'sale'`,
    'sale',
  ],
  "a deduction's state": ['deductions', `SET state = 'cancelled' WHERE id = 'sale'`, 'sale'],
  "a deduction's owner": ['deductions', `SET owner = 'q' WHERE id = 'sale'`, 'mug'],
  'unreadable lines': ['deductions', `SET taken_lines = 'oops' WHERE id = 'sale'`, 'sale'],
  'a deleted deduction': ['deductions', `WHERE id = 'sale'`, 'sale'],
  'a deleted return': ['returns', `WHERE id = 'rma'`, 'sale'],
  "an owner's total": ['owners', 'SET quantity = quantity + 1', 'mug'],
  'a hold that would never expire': ['holds', `WHERE deduction_id = 'cart'`, 'cart'],
};

const ORDER_EDITS: typeof EDITS = {
  'what is held to ship': ['items', `SET held_to_ship = 0 WHERE location = 'east'`, 'east'],
  'a deleted amendment': ['steps', `WHERE id = 'more'`, 'order'],
  'a deleted restart of a hold': ['steps', `WHERE id = 'later'`, 'order'],
  "a shipment's quantity": ['steps', `SET moved = REPLACE(moved, ',2]', ',1]') WHERE id = 'parcel'`, 'parcel'],
  'where a return went': ['returns', `SET to_location = 'west'`, 'rma'],
  'the numbers of added units': ['deductions', `SET taken_lines = REPLACE(taken_lines, '[5,', '[6,')`, 'numbering'],
};

async function expectEachNamed({ url, stock }: { url: string; stock: Stock }, edits: typeof EDITS) {
  const client = await connectSql(url);
  onTestFinished(() => client.close());
  for (const role of new Set(Object.values(edits).map(([role]) => role))) {
    await client.query(`CREATE TEMPORARY TABLE spare_${role} AS SELECT * FROM lastunit_${role}`);
  }
  for (const [what, [role, edit, culprit]] of Object.entries(edits)) {
    await client.query(`${edit.startsWith('SET') ? 'UPDATE' : 'DELETE FROM'} lastunit_${role} ${edit}`);
    const { ok, problems } = await stock.audit();
    expect.soft([ok, problems.join('\n')], what).toEqual([false, expect.stringContaining(culprit)]);
    await client.query(`DELETE FROM lastunit_${role}`);
    await client.query(`INSERT INTO lastunit_${role} SELECT * FROM spare_${role}`);
  }
  await expectSound(stock);
}

describe.each(databaseKinds)('the audit on %s', (kind) => {
  test('fails on each edit made by hand, and names what was edited', async () => {
    const { url, stock, shop } = await stocked(kind, { mug: 10, cup: 10 });
    await shop.take('sale', { mug: 3 }, { owner: 'p' });
    await shop.give('sale', 'rma', { mug: 1 });
    await shop.hold('cart', { mug: 1, cup: 1 });
    expect(await stock.audit()).toEqual({ ok: true, items: 2, movements: 6, deductions: 2, problems: [] });
    await expectEachNamed({ url, stock }, EDITS);
  });

  test('follows an order that is allocated, amended, backordered, shipped and returned elsewhere', async () => {
    const { url, stock } = await stocked(kind, { cup: 5 });
    const [deductionId, mugs] = ['order', (quantity: number) => ({ sku: 'mug', quantity })];
    const east = { sku: 'mug', location: 'east' };
    const west = { ...east, location: 'west' };
    const from = ['west', 'east'];
    const life = [
      () =>
        stock.adjust({
          id: 'in',
          lines: [
            { ...east, delta: 9 },
            { ...west, delta: 1 },
          ],
        }),
      () => stock.configure({ id: 'floor', lines: [{ ...east, floor: -5 }] }),
      () =>
        stock.deduct({
          id: deductionId,
          lines: [mugs(4), { sku: 'cup', location: '', quantity: 1 }],
          from,
          owner: 'p',
          holdSeconds: 600,
          shipLater: true,
        }),
      () => stock.deduct({ id: 'rival', lines: [{ ...east, quantity: 1 }] }),
      () => stock.amend({ id: 'more', deductionId, lines: [mugs(12)] }),
      () => stock.amend({ id: 'later', deductionId, holdSeconds: 900 }),
      () => stock.confirm({ id: deductionId }),
      () => stock.amend({ id: 'less', deductionId, lines: [mugs(11)] }),
      () => stock.ship({ id: 'parcel', deductionId, lines: [mugs(3)] }),
      () => stock.giveBack({ id: 'rma', deductionId, lines: [mugs(3)], to: 'depot' }),
      () => stock.count({ id: 'loss', lines: [{ ...east, onHand: 0 }], allowShort: true }),
      () => stock.cancel({ id: 'rival' }),
    ];
    for (const step of life) {
      expect(await step()).toMatchObject({ ok: true });
      await expectSound(stock);
    }
    await expectEachNamed({ url, stock }, ORDER_EDITS);
  });

  test('passes while sales, returns and cancels go on', async () => {
    const { url, shop } = await stocked(kind, { X: 1e6, Y: 1e6 });
    const auditor = await open(url);
    const sizes = new Set<number>();
    let selling = true;
    const sales = atOnce(4, async (caller) => {
      for (let n = 0; selling; n++) {
        const id = `${caller}-${n}`;
        await shop.take(id, { X: 2, Y: 1 }, { owner: `p${caller}`, holdSeconds: 3600 });
        await shop.give(id, 'r', { X: 1 });
        await (n % 2 ? shop.confirm({ id }) : shop.cancel({ id }));
      }
    });
    try {
      while (sizes.size < 15) {
        const { problems, movements } = await auditor.stock.audit();
        expect(problems).toEqual([]);
        sizes.add(movements);
      }
    } finally {
      selling = false;
      await sales;
    }
  });
});
