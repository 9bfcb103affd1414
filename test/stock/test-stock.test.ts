import { setTimeout as sleep } from 'node:timers/promises';
import { openTestStock } from 'lastunit/testing';
import { expect, onTestFinished, test } from 'vitest';
import { DONE, refused, shopOn } from '../behaviour/shop.js';
import { until } from '../servers/index.js';
import { ending, expectSound } from './fixture.js';

const START = '2001-02-03T04:05:06.007Z';
const after = (seconds: number) => new Date(Date.parse(START) + seconds * 1000).toISOString();

async function opened(options: object = {}) {
  const stock = await openTestStock({ now: START, ...options });
  onTestFinished(() => stock.close());
  const shop = shopOn(stock);
  await shop.fill({ X: 5000 });
  return { stock, shop };
}

test('every stored time is that of the clock, even where a batch reads nothing', async () => {
  const { stock, shop } = await opened();
  const expected = [START];
  for (let seconds = 0; seconds < 3; seconds++) {
    // After four batches, sales are decided from memory.
    for (let sale = 0; sale < 10; sale++) {
      await sleep(2);
      expect(await shop.take(`${seconds}-${sale}`, { X: 1 })).toMatchObject({
        deduction: { createdAt: after(seconds) },
      });
      expected.push(after(seconds));
    }
    await stock.advance(1);
  }
  expect((await shop.ledger('X')).map(({ at }) => at)).toEqual(expected);
  expect((await stock.events()).items.filter(({ type }) => type === 'item.changed').map(({ at }) => at)).toEqual(
    expected,
  );
  expect((await stock.listDeductions({ since: after(1), until: after(2) })).items).toHaveLength(10);
  expect(stock.now()).toEqual(new Date(after(3)));
});

test('a hold lasts to its last millisecond, and advancing expires all that are due, however many', async () => {
  const { stock, shop } = await opened();
  await Promise.all(Array.from({ length: 1200 }, (_, n) => shop.hold(`${n}`, { X: 1 }, 60)));
  await shop.hold('longer', { X: 2 }, 61);
  await stock.advance(59.999);
  expect(await shop.confirm({ id: '0' })).toMatchObject(DONE);
  expect(await shop.item('X')).toMatchObject({ held: 1201 });
  await stock.advance(0.001);
  expect(await shop.item('X')).toMatchObject({ available: 4997, held: 2 });
  expect(await shop.confirm({ id: '1' })).toMatchObject(refused('expired'));
  await expectSound(stock);
});

test('two test stocks share neither data nor a clock, and the default start is the real time', async () => {
  const { stock } = await opened();
  const before = Date.now();
  const other = await openTestStock();
  onTestFinished(() => other.close());
  await Promise.all([stock.advance(10), stock.advance(20)]);
  expect(stock.now()).toEqual(new Date(after(30)));
  expect(other.now().getTime()).toSatisfy((ms: number) => ms >= before && ms <= Date.now());
  expect(await other.get({ sku: 'X' })).toBeUndefined();
});

test.each([undefined, 30])('events are dropped by the clock, with eventDays %s', async (eventDays) => {
  const { stock, shop } = await opened({ eventDays });
  const { next: cursor } = await stock.events();
  await shop.take('sale', { X: 1 });
  await stock.advance((eventDays ?? 7) * 86_400);
  expect((await stock.events({ cursor })).items).toHaveLength(1);
  await stock.advance(1);
  expect(await ending(stock.events({ cursor }))).toMatchObject({ code: 'cursor_expired' });
});

test('a follower hears of an expiry', async () => {
  const { stock, shop } = await opened();
  const heard: any[] = [];
  void stock.follow({ name: 'mail' }, (events) => void heard.push(...events));
  await shop.hold('cart', { X: 1 }, 900);
  await stock.advance(900);
  await until('the expiry', () => heard.some(({ type, at }) => type === 'deduction.expired' && at === after(900)));
  expect(heard.filter(({ type }) => type === 'item.changed').map(({ item }) => item.version)).toEqual([1, 2, 3]);
});

test('what a test stock cannot do is refused, with the cause', async () => {
  const { stock } = await opened();
  for (const seconds of [-1, Number.NaN, Number.POSITIVE_INFINITY, 1e15, '5', undefined]) {
    expect(await ending(stock.advance(seconds))).toMatchObject({ code: 'invalid_request', field: 'seconds' });
  }
  expect(stock.now()).toEqual(new Date(START));
  const bad = [{ url: 'sqlite:shop.db' }, { now: 'soon' }, { now: null }, { now: '1969-01-01' }, { eventDays: 0 }];
  for (const options of bad) {
    expect(await ending(openTestStock(options))).toMatchObject({
      code: 'invalid_config',
      field: Object.keys(options)[0],
    });
  }
  expect(await ending(openTestStock('sqlite:shop.db'))).toMatchObject({ code: 'invalid_config' });
  expect(() => stock.within({})).toThrow(/use openStock/);
  await stock.close();
  expect(await ending(stock.advance(1))).toMatchObject({ message: expect.stringContaining('closed') });
});
