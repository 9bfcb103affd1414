import type { ListDeductionsRequest, ListRequest, StockApi } from 'lastunit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { atOnce, DONE, lines, REPLAYED, refused } from '../behaviour/shop.js';
import type { OpenWay, Way } from '../behaviour/way.js';
import { until } from '../servers/index.js';

export async function allDeductions(stock: StockApi, request: ListDeductionsRequest, between = async () => {}) {
  const found = [];
  let cursor: string | undefined;
  do {
    const page = await stock.listDeductions({ ...request, cursor });
    found.push(...page.items);
    cursor = page.next ?? undefined;
    await between();
  } while (cursor);
  return found;
}

export const byCreation = (a: any, b: any) =>
  Date.parse(a.createdAt) - Date.parse(b.createdAt) || (a.id < b.id ? -1 : 1);

/** Listing and erasure see the whole database, so they have one of their own. */
export function findingSuite(way: Way): void {
  describe(`finding, through ${way.name}`, () => {
    let opened: OpenWay;
    let stock: StockApi;
    const ids: string[] = [];
    const take = async (id: string, amounts: Record<string, number>, more: object = {}, through = stock) => {
      expect(await through.deduct({ id, lines: lines(amounts), ...more })).toMatchObject(DONE);
      ids.push(id);
    };
    const everyDeduction = async () =>
      (await Promise.all(ids.map((id) => stock.getDeduction({ id }) as Promise<any>))).sort(byCreation);
    const names = async (request: ListRequest) =>
      (await stock.list(request)).items.map(({ sku, location }) => (location ? `${sku}@${location}` : sku));

    beforeAll(async () => {
      opened = await way.open();
      stock = opened.stock;
      await stock.adjust({ id: 'in', lines: lines({ hot: 5000, 'cap@north': 20, 'cap@south': 50, rare: 9 }, 'delta') });
      await take('overdue', { rare: 1 }, { holdSeconds: 1, owner: 'p1' });
      for (let round = 0; round < 6; round++) {
        await atOnce(30, (n) => take(`rush-${round}-${n}`, { hot: 1 }, {}, n % 2 ? stock : opened.rival));
        await take(
          `cart-${round}`,
          { 'hot@': 1, cap: 7 },
          { from: ['north', 'south'], owner: `p${round % 2}`, holdSeconds: 600 },
        );
        await take(`paid-${round}`, { hot: 2 }, { shipLater: true, owner: 'p2' });
      }
      // Ids of one transaction are stored by the start that they share.
      for (const together of [
        ['x😀', 'x😁'],
        ['ab "\\', 'ab', 'abc'],
      ]) {
        await Promise.all(together.map((id) => take(id, { hot: 1 })));
      }
      await stock.confirm({ id: 'cart-0' });
      await stock.cancel({ id: 'cart-1' });
      await stock.amend({ id: 'a', deductionId: 'cart-2', lines: lines({ 'rare@': 1, 'hot@': 1 }) });
      await stock.ship({ id: 's', deductionId: 'paid-0' });
      await stock.ship({ id: 's', deductionId: 'paid-1', lines: lines({ hot: 1 }) });
      await stock.cancel({ id: 'never-came' });
      ids.push('never-came');
      await until('the hold to expire', async () => (await stock.getDeduction({ id: 'overdue' }))?.state === 'expired');
    });
    afterAll(() => opened?.close());

    test('each filter, and each pair of them, gives just its deductions in the order of creation, from either end', async () => {
      const all = await everyDeduction();
      const [since, until] = [all[40].createdAt, all[150].createdAt];
      const has = (sku: string) => (one: any) => one.lines.some((line: any) => line.sku === sku);
      const waits = (one: any) => one.state === 'confirmed' && one.lines.some((line: any) => line.held > 0);
      const filters: [ListDeductionsRequest, (one: any) => boolean][] = [
        [{}, () => true],
        ...['p0', 'p1', 'nobody'].map((owner): any => [{ owner }, (one: any) => one.owner === owner]),
        ...['hot', 'cap', 'rare', 'none'].map((sku): any => [{ sku }, has(sku)]),
        ...['held', 'confirmed', 'cancelled', 'expired'].map((state): any => [
          { state },
          (one: any) => one.state === state,
        ]),
        [{ unshipped: true }, waits],
        [{ unshipped: false }, (one) => !waits(one)],
      ];
      const narrowings: typeof filters = [
        [{ limit: 23 }, () => true],
        [{ limit: 23, since, until }, (one) => one.createdAt >= since && one.createdAt < until],
        [{ sku: 'cap', limit: 1 }, has('cap')],
      ];
      for (const [filter, matches] of filters) {
        for (const [narrowing, also] of narrowings.filter(([{ sku }]) => !(sku && filter.sku))) {
          const right = all.filter((one) => matches(one) && also(one)).map(({ id }) => id);
          for (const newestFirst of [false, true]) {
            const request = { ...filter, ...narrowing, newestFirst };
            const listed = (await allDeductions(stock, request)).map(({ id }) => id);
            expect(listed, JSON.stringify(request)).toEqual(newestFirst ? right.toReversed() : right);
          }
        }
      }
    });

    test('paging under writes neither repeats nor skips what was there', async () => {
      for (const request of [{}, { sku: 'hot', newestFirst: true }]) {
        const before = (await allDeductions(stock, request)).map(({ id }) => id);
        const sell = () => atOnce(3, () => take(crypto.randomUUID(), { hot: 1 }, {}, opened.rival)).then(() => {});
        const listed = (await allDeductions(stock, { ...request, limit: 25 }, sell)).map(({ id }) => id);
        expect(new Set(listed).size).toBe(listed.length);
        expect(listed.filter((id) => before.includes(id))).toEqual(before);
      }
    });

    test('a time that is ambiguous or does not exist, and a made-up cursor, are refused by name', async () => {
      for (const [field, value] of [
        ['since', '2026-02-30'],
        ['until', '2026-03-01T09:30'],
        ['since', '2026-13-01'],
        ['cursor', 'abc'],
      ]) {
        await expect(stock.listDeductions({ [field]: value })).rejects.toMatchObject({
          code: 'invalid_request',
          field,
        });
      }
    });

    test('search is plain text in any letter case, and combines with the other filters', async () => {
      const amounts = { '50%off': 1, '50_off': 0, 'a\\b': 1, ÉTÉ: 4, 'Straße@Köln': 0, ΟΔΟΣ: 9, '马克杯@北京': 1 };
      await stock.adjust({ id: 'names', lines: lines(amounts, 'delta') });
      await stock.configure({
        id: 'marks',
        lines: [
          { sku: 'ÉTÉ', floor: 4, lowAt: 0 },
          { sku: 'ΟΔΟΣ', lowAt: 8 },
        ],
      });
      const searches = {
        '%': ['50%off'],
        _: ['50_off'],
        '\\': ['a\\b'],
        été: ['ÉTÉ'],
        STRASSE: ['Straße@Köln'],
        KÖLN: ['Straße@Köln'],
        οσ: ['ΟΔΟΣ'],
        北: ['马克杯@北京'],
      };
      for (const [search, right] of Object.entries(searches))
        expect(await names({ search, limit: 1 }), search).toEqual(right);
      expect(await names({ atMost: 0, location: '' })).toEqual(['50_off', 'ÉTÉ']);
      expect(await names({ low: true })).toEqual(['ÉTÉ']);
      expect(await names({ search: 'OFF', atMost: 0 })).toEqual(['50_off']);
      expect(await names({ sku: 'cap' })).toEqual(['cap@north', 'cap@south']);
      const first = await stock.list({ search: 'off', limit: 1 });
      expect(await stock.list({ search: 'off', cursor: String(first.next) })).toMatchObject({
        items: [{ sku: '50_off' }],
        next: null,
      });
    });

    test('a forgotten owner keeps their units, repeats take nothing, and their limits start again', async () => {
      const claim = (id: string, more = {}) =>
        stock.deduct({ id, owner: 'gone', lines: [{ sku: 'rare', quantity: 1, ownerLimit: 1 }], ...more });
      await claim('first', { holdSeconds: 600, metadata: { phone: '555' } });
      expect(await claim('second')).toMatchObject(refused('owner_limit'));
      const before = await stock.get({ sku: 'rare' });
      expect(await stock.forgetOwner({ owner: 'gone' })).toEqual({ ok: true, deductions: 1 });
      expect(await stock.forgetOwner({ owner: 'gone' })).toEqual({ ok: true, deductions: 0 });
      const repeat: any = await claim('first', { holdSeconds: 600 });
      expect(repeat).toMatchObject({ ...REPLAYED, deduction: { owner: null, state: 'held' } });
      expect([repeat.deduction.metadata, await stock.get({ sku: 'rare' })]).toEqual([{}, before]);
      expect(await claim('second')).toMatchObject(DONE);
      expect(await stock.cancel({ id: 'first' })).toMatchObject(DONE);
      expect((await allDeductions(stock, { owner: 'gone' })).map(({ id }) => id)).toEqual(['second']);
      expect(await claim('third')).toMatchObject(refused('owner_limit'));
    });
  });
}
