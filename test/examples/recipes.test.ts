import { expect, test } from 'vitest';
import * as recipe from '../../examples/recipes.js';
import { DONE, lines, outcome, REPLAYED, short, taken } from '../behaviour/shop.js';
import { stocked } from '../stock/fixture.js';

test('a cart comes from one warehouse where it can, and from both where it must', async () => {
  const { stock } = await stocked('sqlite', { 'mug@north': 2, 'mug@south': 5, 'mug@outlet': 9 });
  const sell = async (id: string) => taken(await recipe.sellFromNearest(stock, id, lines({ mug: 3 })));
  expect([await sell('a'), await sell('b')]).toEqual([{ 'mug@south': 3 }, { 'mug@north': 2, 'mug@south': 1 }]);
  expect([await recipe.forSale(stock, 'mug'), await recipe.forSale(stock, 'cup')]).toEqual([1, 0]);
});

test('a kit takes all of its parts or none', async () => {
  const { stock, shop } = await stocked('sqlite', { pot: 5, cup: 9 });
  expect(await recipe.sellTeaSets(stock, 'a', 3)).toMatchObject(short('cup', 12, 9));
  expect(await recipe.sellTeaSets(stock, 'a', 2)).toMatchObject(DONE);
  expect([await shop.available('pot'), await shop.available('cup')]).toEqual([3, 1]);
});

test('two kinds of ticket share one hall', async () => {
  const { stock } = await stocked('sqlite', { hall: 100, 'ticket:adult': 100, 'ticket:student': 30 });
  expect(await recipe.sellTickets(stock, 'a', 'student', 31)).toMatchObject(short('ticket:student', 31, 30));
  expect(await recipe.sellTickets(stock, 'b', 'adult', 80)).toMatchObject(DONE);
  expect(await recipe.sellTickets(stock, 'c', 'student', 21)).toMatchObject(short('hall', 21, 20));
});

test('goods in transit are counted, are not for sale, and arrive once', async () => {
  const { stock, shop } = await stocked('sqlite', { 'mug@north': 10 });
  await recipe.dispatch(stock, 't', lines({ mug: 4 }));
  expect([await recipe.forSale(stock, 'mug'), (await shop.total({ sku: 'mug' })).onHand]).toEqual([6, 10]);
  const receive = () => recipe.receive(stock, 't', lines({ mug: 3 }));
  expect([await receive(), await receive()]).toEqual([DONE, REPLAYED]);
  expect([await shop.available('mug@south'), await shop.available('mug@in-transit')]).toEqual([3, 1]);
});

test('safety stock is not sold', async () => {
  const { stock, shop } = await stocked('sqlite', { mug: 5 });
  await recipe.keepTwoBack(stock, 'c', 'mug');
  expect(await shop.take('o', { mug: 4 })).toMatchObject(short('mug', 4, 3));
});

test('pre-orders stop at their limit, and get the delivery', async () => {
  const { stock, shop } = await stocked('sqlite', { other: 0 });
  await recipe.openPreOrders(stock, 'game', 2);
  const orders = [];
  for (const id of ['a', 'b', 'c']) orders.push(outcome(await recipe.preOrder(stock, id, 'game')));
  expect(orders).toEqual(['done', 'done', 'insufficient_stock']);
  await shop.fill({ game: 1 });
  const results = [await shop.take('walk-in', { game: 1 }), await shop.send('a', 's'), await shop.send('b', 's')];
  expect(results.map(outcome)).toEqual(['insufficient_stock', 'done', 'insufficient_stock']);
});
