import { expect } from 'vitest';
import { atOnce, DONE, lines } from '../shop.js';
import type { Check } from '../stage.js';

async function allPages(read: (cursor?: string) => Promise<any>): Promise<any[][]> {
  const pages = [await read()];
  while (pages.at(-1).next !== null) pages.push(await read(pages.at(-1).next));
  return pages.map(({ items }) => items);
}

const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

export function reads(check: Check): void {
  check('what does not exist is undefined', async ({ shop }) => {
    await shop.fill({ 'X@north': 1 });
    expect(await shop.get({ sku: 'X' })).toBeUndefined();
    expect(await shop.history({ sku: 'X' })).toBeUndefined();
    expect(await shop.getDeduction({ id: 'o' })).toBeUndefined();
    expect(await shop.list({ prefix: 'Y' })).toEqual({ items: [], next: null });
  });

  check('the ledger has each movement with its balances before and after', async ({ shop }) => {
    await shop.adjust({ id: 'a', lines: lines({ X: 10 }, 'delta'), reason: "O'Brien's\n\\ 货 🚚" });
    await shop.hold('o', { X: 4 });
    await shop.confirm({ id: 'o' });
    await shop.give('o', 'r', { X: 1 });
    await shop.cancel({ id: 'o' });
    await shop.count({ id: 'c', lines: lines({ X: 8 }, 'onHand') });
    await shop.take('p', { X: 1 });
    const rows = [
      ['adjust', 'a', null, 10, 0],
      ['hold', 'o', 'o', 6, 4],
      ['confirm', 'o', 'o', 6, 0],
      ['return', 'r', 'o', 7, 0],
      ['cancel', 'o', 'o', 10, 0],
      ['count', 'c', null, 8, 0],
      ['deduct', 'p', 'p', 7, 0],
    ];
    expect(await shop.ledger('X')).toEqual(
      rows.map(([kind, ref, deductionId, available, held], index) => ({
        ...{ sku: 'X', location: '', version: index + 1, kind, ref, deductionId },
        reason: index === 0 ? "O'Brien's\n\\ 货 🚚" : null,
        at: expect.stringMatching(/^\d{4}-.*Z$/),
        before: { available: rows[index - 1]?.[3] ?? 0, held: rows[index - 1]?.[4] ?? 0 },
        after: { available, held },
      })),
    );
  });

  check('history comes in pages, from either end', async ({ shop }) => {
    await atOnce(6, () => shop.fill({ X: 1 }));
    const versions = async (request: object) => {
      const pages = await allPages((cursor) => shop.history({ sku: 'X', cursor, ...request }));
      return pages.map((page) => page.map(({ version }) => version).join(''));
    };
    expect(await versions({ limit: 3 })).toEqual(['123', '456']);
    expect(await versions({ limit: 4, newestFirst: true })).toEqual(['6543', '21']);
  });

  check('a list comes in pages, in byte order, with no item missed or repeated', async ({ shop }) => {
    const names = ['B', 'a', 'a@B', 'a@a', 'a@é', 'a b', 'ab', 'é', '～', '😀'];
    await shop.fill(Object.fromEntries(names.toReversed().map((name) => [name, 1])));
    const pages = await allPages((cursor) => shop.list({ cursor, limit: 2 }));
    expect(pages).toHaveLength(5);
    expect(pages.flat().map(({ sku, location }) => (location ? `${sku}@${location}` : sku))).toEqual(names);
  });

  check('a prefix is plain text', async ({ shop }) => {
    const skus = ['a%1', 'a_1', 'ab1', 'A%1', 'a\\1', 'a*1', 'a\u{10ffff}', 'a\u{10ffff}z', 'a\ud7ff1', 'a\ue000', 'b'];
    await shop.fill(Object.fromEntries(skus.map((sku) => [sku, 1])));
    for (const prefix of ['a', 'a%', 'a_', 'a\\', 'a*', 'a\u{10ffff}', 'a\ud7ff']) {
      const found = (await shop.list({ prefix })).items.map(({ sku }: any) => sku);
      expect(found).toEqual(skus.filter((sku) => sku.startsWith(prefix)).sort(byBytes));
    }
  });

  check('names are exact text, as SKUs, locations, owners and ids', async ({ raw }) => {
    const names = [
      ...['a', 'A', 'á', 'a\u0301', 'a/b', 'a b', 'a+b', 'a%2Fb', 'a?b#c', '...', 'ß', 'ss', '1', '01', '1.0', '1e0'],
      ...["o'clock", 'say "hi"', 'a\\', '$1', '{a,b}', 'NULL', '__proto__', '券', '😀', '😁', '😀'.repeat(128)],
    ];
    const items = names.flatMap((name) => [
      { sku: name, location: name },
      { sku: 'named', location: name },
    ]);
    await raw.adjust({ id: 'names', lines: items.map((item) => ({ ...item, delta: 5 })) });
    const sell = async (name: string) => {
      const item = { sku: name, location: name };
      const cart = [
        { ...item, quantity: 2 },
        { sku: 'named', location: name, quantity: 1, ownerLimit: 1 },
      ];
      expect(await raw.deduct({ id: name, owner: name, lines: cart, holdSeconds: 3600 }), name).toMatchObject(DONE);
      expect(await raw.confirm({ id: name })).toMatchObject(DONE);
      expect(await raw.giveBack({ id: name, deductionId: name, lines: [{ ...item, quantity: 1 }] })).toMatchObject(
        DONE,
      );
      expect(await raw.get(item)).toMatchObject({ ...item, available: 4, version: 4 });
      expect((await raw.history(item))?.items.at(-1)).toMatchObject({ ...item, ref: name, deductionId: name });
      expect(await raw.getDeduction({ id: name })).toMatchObject({ id: name, owner: name, returns: [{ id: name }] });
    };
    await Promise.all(names.map(sell));
  });

  check('a deduction is read with its returns', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.take('o', { X: 3 });
    await shop.give('o', 'r1', { X: 1 });
    const { deduction } = await shop.give('o', 'r2', { X: 2 }, { restock: false });
    const entry = (id: string, quantity: number, restock: boolean) => ({
      id,
      restock,
      createdAt: expect.stringMatching(/Z$/),
      lines: [{ sku: 'X', location: '', quantity }],
    });
    const returns = [entry('r1', 1, true), entry('r2', 2, false)];
    expect(await shop.getDeduction({ id: 'o' })).toEqual({ ...deduction, returns, amendments: [], shipments: [] });
  });

  check('a check says whether a cart would fit, and takes nothing', async ({ shop }) => {
    await shop.fill({ X: 5 });
    expect(await shop.check({ lines: lines({ X: 5 }) })).toEqual({
      fits: true,
      shortages: [],
      lines: [{ sku: 'X', location: '', quantity: 5 }],
    });
    expect(await shop.check({ lines: [...lines({ X: 3 }), ...lines({ X: 3, Y: 1 })] })).toEqual({
      fits: false,
      lines: [],
      shortages: [
        { sku: 'X', location: '', requested: 6, available: 5 },
        { sku: 'Y', location: '', requested: 1, available: 0 },
      ],
    });
    expect(await shop.item('X')).toMatchObject({ available: 5, version: 1 });
  });

  check("an exact read sees another engine's last answer", async ({ shop, rival }) => {
    await shop.fill({ X: 10 });
    for (let left = 9; left >= 0; left--) {
      await rival.take(`o${left}`, { X: 1 });
      expect(await shop.available('X')).toBe(left);
    }
  });
}
