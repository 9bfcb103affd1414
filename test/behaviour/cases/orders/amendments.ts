import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { until } from '../../../servers/index.js';
import { DONE, LATER, lines, outcome, REPLAYED, refused, short, taken } from '../../shop.js';
import { type Check, lapse } from '../../stage.js';

const from = ['north', 'south'];

export function amendments(check: Check): void {
  check('a change that does not fit is refused whole, and the cart keeps its units', async ({ shop }) => {
    await shop.fill({ X: 2, Y: 1 });
    const { deduction } = await shop.hold('o', { X: 2, Y: 1 });
    expect(await shop.change('o', 'a', { X: 3 }, { holdSeconds: 5 })).toMatchObject(short('X', 1, 0));
    expect(await shop.change('o', 'a', { Z: 1 })).toMatchObject(refused('unknown_sku'));
    expect(await shop.change('other', 'a', { X: 1 })).toMatchObject(refused('unknown_deduction'));
    expect(await shop.getDeduction({ id: 'o' })).toMatchObject({ ...deduction, amendments: [] });
    expect(await shop.item('Y')).toMatchObject({ available: 0, held: 1 });
  });

  check('only the difference moves, and a line that is cut to nothing disappears', async ({ shop }) => {
    await shop.fill({ W: 5, X: 5, Y: 5, Z: 5 });
    await shop.hold('o', { W: 1, X: 2, Y: 2 });
    await shop.floor({ W: 100 });
    const result = await shop.change('o', 'a', { W: 1, X: 3, Z: 1 });
    expect(result).toMatchObject({ ...DONE, deduction: { id: 'o', state: 'held', revision: 2 } });
    expect(taken(result, 'held')).toEqual({ 'W@': 1, 'X@': 3, 'Z@': 1 });
    expect(await shop.kinds('W')).not.toContain('amend');
    const movement = { kind: 'amend', ref: 'a', deductionId: 'o', after: { available: 5, held: 0 } };
    expect((await shop.ledger('Y')).at(-1)).toMatchObject(movement);
    const [amendment] = (await shop.getDeduction({ id: 'o' })).amendments;
    expect(Object.fromEntries(amendment.lines.map(({ sku, delta }) => [sku, delta]))).toEqual({ X: 1, Y: -2, Z: 1 });
    await shop.confirm({ id: 'o' });
    expect(await shop.item('Z')).toMatchObject({ available: 4, held: 0 });
  });

  check('a sale can be changed too, but its returned units cannot be cut', async ({ shop }) => {
    await shop.fill({ X: 5, Y: 1 });
    await shop.take('o', { X: 3 });
    await shop.give('o', 'r', { X: 2 });
    const over = [{ sku: 'X', location: '', requested: 2, returnable: 1 }];
    expect(await shop.change('o', 'a', { X: 1 })).toMatchObject(refused('exceeds_deducted', { lines: over }));
    expect(await shop.change('o', 'a', { X: 3 }, { holdSeconds: 60 })).toMatchObject(refused('confirmed'));
    expect(taken(await shop.change('o', 'a', { X: 2, Y: 1 }), 'held')).toEqual({ 'X@': 0, 'Y@': 0 });
    expect(await shop.item('X')).toMatchObject({ available: 5, held: 0 });
    await shop.cancel({ id: 'o' });
    expect([await shop.available('X'), await shop.available('Y')]).toEqual([5, 1]);
  });

  check('a repeat of the deduction or of an old amendment answers with how it stands now', async ({ shop }) => {
    await shop.fill({ X: 9 });
    await shop.hold('o', { X: 1 }, 600);
    const first = () => shop.change('o', 'a', { X: 2 }, { holdSeconds: 900, ifRevision: 1 });
    await first();
    const now = { ...(await shop.change('o', 'b', { X: 3 })), ...REPLAYED };
    expect([await first(), await shop.hold('o', { X: 1 }, 600)]).toEqual([now, now]);
    expect(await shop.hold('o', { X: 3 }, 600)).toMatchObject(refused('id_reused'));
    expect(await shop.change('o', 'a', { X: 2 })).toMatchObject(refused('id_reused'));
    await shop.cancel({ id: 'o' });
    expect(await first()).toMatchObject({ ...REPLAYED, deduction: { state: 'cancelled' } });
    expect(await shop.hold('o', { X: 1 }, 600)).toMatchObject(refused('cancelled'));
    expect(await shop.change('o', 'c', { X: 1 })).toMatchObject(refused('cancelled'));
    expect(await shop.available('X')).toBe(9);
  });

  check('ifRevision refuses any other revision, and only amendments raise it', async ({ shop }) => {
    await shop.fill({ X: 9 });
    await shop.take('o', { X: 3 }, LATER);
    await shop.send('o', 's', { X: 1 });
    await shop.give('o', 'r', { X: 1 });
    expect(await shop.change('o', 'a', { X: 3 }, { ifRevision: 1 })).toMatchObject({ deduction: { revision: 2 } });
    for (const ifRevision of [1, 3]) {
      const result = await shop.change('o', 'b', { X: 99 }, { ifRevision });
      expect(result).toMatchObject(refused('revision_mismatch', { revision: 2 }));
    }
  });

  check('added units get new numbers, and a cut removes the last ones', async ({ shop, serialGaps }) => {
    await shop.fill({ X: 20 });
    const { serial } = (await shop.hold('o', { X: 2 })).deduction.lines[0];
    const lineAt = async (quantity: number) =>
      (await shop.change('o', `to${quantity}`, { X: quantity })).deduction.lines[0];
    const grown = await lineAt(3);
    if (!serialGaps) expect(grown).not.toHaveProperty('serials');
    const other = (await shop.hold('other', { X: 1 })).deduction.lines[0].serial;
    const runs = (count: number) => [
      [serial, 3],
      [other + 1, count],
    ];
    expect([(await lineAt(6)).serials, (await lineAt(4)).serials]).toEqual([runs(3), runs(1)]);
    expect(await lineAt(1)).toEqual({ ...grown, quantity: 1, held: 1 });
    expect((await lineAt(2)).serials).toEqual([
      [serial, 1],
      [other + 4, 1],
    ]);
  });

  check('a line keeps its ownerLimit unless it names another', async ({ shop }) => {
    await shop.fill({ X: 9 });
    const cart = (quantity: number, ownerLimit?: number) => [{ sku: 'X', quantity, ownerLimit }];
    const amend = async (id: string, lines: object[]) => outcome(await shop.amend({ id, deductionId: 'o', lines }));
    await shop.deduct({ id: 'o', owner: 'p', lines: cart(1, 2) });
    const outcomes = [await amend('a', cart(3)), await amend('a', cart(3, 4)), await amend('b', cart(5))];
    expect(outcomes).toEqual(['owner_limit', 'done', 'owner_limit']);
    await amend('b', cart(1));
    expect(await shop.deduct({ id: 'o', owner: 'p', lines: cart(1, 2) })).toMatchObject(REPLAYED);
    expect(await shop.deduct({ id: 'more', owner: 'p', lines: cart(1, 2) })).toMatchObject(DONE);
  });

  check('under from, what is allocated stays, growth follows the list, and cuts start at its end', async ({ shop }) => {
    await shop.fill({ 'X@north': 1, 'X@south': 2, 'Y@south': 1 });
    await shop.take('o', { X: 2 }, { from, ...LATER });
    await shop.fill({ 'X@north': 2 });
    expect(await shop.change('o', 'a', { X: 6 })).toMatchObject(short('X', 4, 3));
    expect(taken(await shop.change('o', 'a', { X: 3, Y: 1 }))).toEqual({ 'X@north': 2, 'X@south': 1, 'Y@south': 1 });
    expect(taken(await shop.change('o', 'b', { X: 5 }))).toEqual({ 'X@north': 3, 'X@south': 2 });
    expect(taken(await shop.change('o', 'c', { X: 4 }))).toEqual({ 'X@north': 3, 'X@south': 1 });
    await shop.send('o', 's', { 'X@south': 1 });
    expect(taken(await shop.change('o', 'd', { X: 2 }))).toEqual({ 'X@north': 1, 'X@south': 1 });
  });

  check('under never, growth stays at the location that was chosen', async ({ shop }) => {
    await shop.fill({ 'X@north': 1, 'X@south': 3, 'Y@north': 1 });
    await shop.take('o', { X: 2 }, { from, split: 'never' });
    expect(await shop.change('o', 'a', { X: 4 })).toMatchObject(short('X@south', 2, 1));
    expect(await shop.change('o', 'a', { X: 2, Y: 1 })).toMatchObject(short('Y@south', 1, 0));
    expect(taken(await shop.change('o', 'a', { X: 3 }))).toEqual({ 'X@south': 3 });
  });

  check('a whole order runs in one batch, each step seeing the one before', async ({ shop }) => {
    const on = { deductionId: 'o' };
    const commands = [
      { type: 'configure', id: 'c', lines: lines({ 'X@south': -5 }, 'floor') },
      { type: 'adjust', id: 'a', lines: lines({ 'X@north': 2, 'Y@south': 1 }, 'delta') },
      { type: 'deduct', id: 'o', lines: lines({ X: 1 }), from, holdSeconds: 60, ...LATER },
      { type: 'amend', id: 'a', ...on, lines: lines({ X: 3, Y: 1 }), holdSeconds: 600 },
      { type: 'confirm', id: 'o' },
      { type: 'ship', id: 's', ...on, lines: lines({ X: 2, Y: 1 }) },
      { type: 'giveBack', id: 'r', ...on, lines: lines({ X: 1 }), to: 'south' },
      { type: 'ship', id: 's2', ...on },
    ];
    const { results } = await shop.batch({ commands });
    expect(results.map(outcome)).toEqual(commands.map(() => 'done'));
    expect(taken(results[2])).toEqual({ 'X@north': 1 });
    expect((await shop.batch({ commands })).results.map(outcome)).toEqual(commands.map(() => 'replayed'));
    expect(await shop.total({ sku: 'X' })).toMatchObject({ available: 0, held: 0 });
  });
}

export function amendedExpiry(check: Check): void {
  check('an extended hold keeps the last unit from a rival who tries all the while', async ({ shop, rival }) => {
    await shop.fill({ X: 1 });
    const commands = [
      { type: 'deduct', id: 'o', lines: lines({ X: 1 }), holdSeconds: 1 },
      { type: 'amend', id: 'first', deductionId: 'o', holdSeconds: 60 },
    ];
    await shop.batch({ commands });
    const seen = new Set<string>();
    for (let n = 0, end = performance.now() + 1100; performance.now() < end; n++) {
      const both = [shop.amend({ id: `a${n}`, deductionId: 'o', holdSeconds: 60 }), rival.take(`r${n}`, { X: 1 })];
      seen.add((await Promise.all(both)).map(outcome).join());
      await sleep(50);
    }
    expect([...seen]).toEqual(['done,insufficient_stock']);
    expect(await shop.confirm({ id: 'o' })).toMatchObject(DONE);
    expect(await shop.kinds('X')).toEqual(['adjust', 'hold', 'confirm']);
  });

  check('a hold that is shortened expires unprompted, with the lines that it has by then', async ({ shop }) => {
    await shop.fill({ X: 3, Y: 3 });
    await shop.take('o', { X: 1 }, { holdSeconds: 600, ...LATER });
    const { deduction } = await shop.change('o', 'a', { Y: 2 }, { holdSeconds: 1 });
    const [{ createdAt, expiresAt }] = (await shop.getDeduction({ id: 'o' })).amendments;
    expect([expiresAt, Date.parse(expiresAt) - Date.parse(createdAt)]).toEqual([deduction.expiresAt, 1000]);
    await until('the release', async () => (await shop.kinds('Y')).includes('expire'));
    expect(await shop.amend({ id: 'b', deductionId: 'o', holdSeconds: 600 })).toMatchObject(refused('expired'));
    expect(await shop.send('o', 's')).toMatchObject(refused('expired'));
    expect([await shop.available('X'), await shop.available('Y')]).toEqual([3, 3]);
  });

  check('a paid order that ships later outlives its hold', async ({ shop }) => {
    await shop.fill({ X: 1 });
    const hold = { type: 'deduct', id: 'o', lines: lines({ X: 1 }), holdSeconds: 1, ...LATER };
    await shop.batch({ commands: [hold, { type: 'confirm', id: 'o' }] });
    await lapse();
    expect(await shop.take('other', { X: 1 })).toMatchObject(short('X', 1, 0));
    expect(await shop.send('o', 's')).toMatchObject(DONE);
  });

  check('overdue holds stand in the way of no allocation, amendment or shipment', async ({ shop }) => {
    await shop.fill({ 'A@south': 1, 'B@south': 1, 'C@north': 1, 'C@south': 1, X: 2, Y: 1 });
    await shop.floor({ Y: -1 });
    await shop.hold('cart', { X: 1 });
    const holds = ['A@south', 'B@south', 'X', 'Y'].map((item) => ({
      id: item,
      lines: lines({ [item]: 1 }),
      holdSeconds: 1,
    }));
    const orders = [...holds, { id: 'paid', lines: lines({ Y: 1 }), ...LATER }];
    await shop.batch({ commands: orders.map((order) => ({ type: 'deduct', ...order })) });
    await lapse();
    const results = await Promise.all([
      shop.take('a', { A: 1 }, { from }),
      shop.take('b', { B: 1, C: 1 }, { from, split: 'never' }),
      shop.change('cart', 'a', { X: 2 }),
      shop.send('paid', 's'),
    ]);
    expect(results.map(outcome)).toEqual(['done', 'done', 'done', 'done']);
  });
}
