import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { until } from '../../servers/index.js';
import { atOnce, DONE, lines, outcome, REPLAYED, refused } from '../shop.js';
import { type Check, lapse } from '../stage.js';

export function holds(check: Check): void {
  check('a hold keeps its units from others until it is confirmed', async ({ shop }) => {
    await shop.fill({ X: 3 });
    const { deduction } = await shop.hold('o', { X: 2 }, 600);
    expect(deduction.state).toBe('held');
    expect(Date.parse(deduction.expiresAt) - Date.parse(deduction.createdAt)).toBe(600_000);
    expect(await shop.item('X')).toMatchObject({ available: 1, held: 2, onHand: 3 });
    expect(await shop.take('other', { X: 2 })).toMatchObject(refused('insufficient_stock'));
    expect(await shop.confirm({ id: 'o' })).toMatchObject({ ...DONE, deduction: { state: 'confirmed' } });
    expect(await shop.confirm({ id: 'o' })).toMatchObject(REPLAYED);
    expect(await shop.hold('o', { X: 2 }, 600)).toMatchObject({ ...REPLAYED, deduction: { state: 'confirmed' } });
    expect(await shop.item('X')).toMatchObject({ available: 1, held: 0, onHand: 1, version: 3 });
  });

  check('repeating a hold does not extend it', async ({ shop }) => {
    await shop.fill({ X: 3 });
    const first = await shop.hold('o', { X: 1 }, 600);
    expect(await shop.hold('o', { X: 1 }, 600)).toEqual({ ...first, ...REPLAYED });
    expect(await shop.hold('o', { X: 1 }, 601)).toMatchObject(refused('id_reused'));
  });

  check('a confirm needs a deduction, and has nothing to do for a plain one', async ({ shop }) => {
    await shop.fill({ X: 3 });
    expect(await shop.confirm({ id: 'o' })).toMatchObject(refused('unknown_deduction'));
    await shop.take('o', { X: 1 });
    expect(await shop.confirm({ id: 'o' })).toMatchObject(REPLAYED);
    expect(await shop.kinds('X')).toEqual(['adjust', 'deduct']);
  });

  check('a cancel with ifHeld frees an unpaid order and spares a paid one', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.hold('unpaid', { X: 1 });
    await shop.hold('paid', { X: 2 });
    await shop.confirm({ id: 'paid' });
    expect(await shop.cancel({ id: 'unpaid', ifHeld: true })).toMatchObject(DONE);
    expect(await shop.cancel({ id: 'paid', ifHeld: true })).toMatchObject(refused('confirmed'));
    expect(await shop.item('X')).toMatchObject({ available: 3, held: 0 });
    expect(await shop.cancel({ id: 'paid' })).toMatchObject(DONE);
    for (const id of ['paid', 'unpaid']) expect(await shop.confirm({ id })).toMatchObject(refused('cancelled'));
    expect(await shop.available('X')).toBe(5);
  });

  check('a return shrinks a hold, and the confirm sells only the rest', async ({ shop }) => {
    await shop.fill({ X: 10, Y: 1 });
    await shop.hold('o', { X: 4, Y: 1 });
    await shop.give('o', 'r1', { X: 1, Y: 1 });
    await shop.give('o', 'r2', { X: 1 }, { restock: false });
    expect(await shop.item('X')).toMatchObject({ available: 7, held: 2 });
    await shop.confirm({ id: 'o' });
    expect(await shop.item('X')).toMatchObject({ available: 7, held: 0 });
    expect(await shop.kinds('Y')).toEqual(['adjust', 'hold', 'return']);
  });
}

export function expiry(check: Check): void {
  check("P's hold expires, Q buys the unit, and P is told so", async ({ shop, rival }) => {
    await shop.fill({ X: 1 });
    await shop.hold('P', { X: 1 }, 1);
    await lapse();
    expect(await rival.take('Q', { X: 1 })).toMatchObject(DONE);
    expect(await shop.confirm({ id: 'P' })).toMatchObject(refused('expired'));
    expect(await shop.hold('P', { X: 1 }, 1)).toMatchObject(refused('expired'));
    expect(await shop.give('P', 'r', { X: 1 })).toMatchObject(refused('expired'));
    expect(await shop.cancel({ id: 'P' })).toMatchObject({ ...REPLAYED, deduction: { state: 'expired' } });
    expect(await shop.kinds('X')).toEqual(['adjust', 'hold', 'expire', 'deduct']);
  });

  check('a late confirm is refused even where nobody wants the units', async ({ shop }) => {
    await shop.fill({ X: 9 });
    await shop.hold('o', { X: 1 }, 1);
    await lapse();
    expect(await shop.confirm({ id: 'o' })).toMatchObject(refused('expired'));
    expect(await shop.getDeduction({ id: 'o' })).toMatchObject({ state: 'expired' });
  });

  check('an overdue hold is released with no command to prompt it', async ({ shop }) => {
    await shop.fill({ X: 3, Y: 3 });
    const { deduction } = await shop.hold('o', { X: 2, Y: 1 }, 1);
    const released = await until('the release', async () => (await shop.ledger('X'))[2]);
    expect(released).toMatchObject({ kind: 'expire', deductionId: 'o', after: { available: 3, held: 0 } });
    expect(released.at >= deduction.expiresAt).toBe(true);
    expect(await shop.item('Y')).toMatchObject({ available: 3, held: 0 });
  });

  check('overdue holds stand in the way of no check, adjustment or limit', async ({ shop }) => {
    await shop.fill({ X: 1, Y: 1, Z: 1, C: 5, 'C@north': 5 });
    const claim = (id: string, location: string, more = {}) =>
      shop.deduct({ id, owner: 'p', lines: [{ sku: 'C', location, quantity: 1, ownerLimit: 1 }], ...more });
    await Promise.all([
      shop.hold('a', { X: 1 }, 1),
      shop.hold('b', { Y: 1, Z: 1 }, 1),
      claim('c', '', { holdSeconds: 1 }),
    ]);
    await lapse();
    const results = await Promise.all([
      shop.check({ lines: lines({ X: 1 }) }),
      shop.adjust({ id: 'a', lines: lines({ Y: -1 }, 'delta') }),
      claim('d', 'north'),
    ]);
    expect(results).toMatchObject([{ fits: true }, DONE, DONE]);
  });

  check('a confirm or a return that succeeded still does after the expiry time', async ({ shop }) => {
    await shop.fill({ X: 9 });
    const commands = [
      { type: 'deduct', id: 'paid', lines: lines({ X: 1 }), holdSeconds: 1 },
      { type: 'deduct', id: 'left', lines: lines({ X: 3 }), holdSeconds: 1 },
      { type: 'confirm', id: 'paid' },
      { type: 'giveBack', id: 'r', deductionId: 'left', lines: lines({ X: 1 }) },
    ];
    expect((await shop.batch({ commands })).results.map(outcome)).toEqual(['done', 'done', 'done', 'done']);
    await lapse();
    const again = await shop.batch({ commands });
    expect(again.results.map(outcome)).toEqual(['replayed', 'expired', 'replayed', 'replayed']);
    expect(await shop.item('X')).toMatchObject({ available: 8, held: 0 });
  });

  check('where a confirm races the expiry, exactly one takes effect', async ({ shop, either }) => {
    await shop.fill({ X: 40 });
    const results = await atOnce(40, async (index) => {
      await shop.hold(`o${index}`, { X: 1 }, 1);
      await sleep(700 + index * 10);
      return outcome(await either(index).confirm({ id: `o${index}` }));
    });
    const ledger = await shop.ledger('X');
    results.forEach((result, index) => {
      const kinds = ledger.filter(({ deductionId }) => deductionId === `o${index}`).map(({ kind }) => kind);
      expect([result, ...kinds]).toEqual(
        result === 'done' ? ['done', 'hold', 'confirm'] : ['expired', 'hold', 'expire'],
      );
    });
    expect(await shop.item('X')).toMatchObject({ available: results.filter((r) => r !== 'done').length, held: 0 });
  });
}
