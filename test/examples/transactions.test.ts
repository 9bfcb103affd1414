import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { placeOrder } from '../../examples/sqlite.js';
import { lines } from '../behaviour/shop.js';
import { runSql } from '../servers/index.js';
import { stocked } from '../stock/fixture.js';

// The ORMs' examples are run by test/within/conformance.test.ts.
test('the transaction example for SQLite keeps an order only with its stock', async () => {
  const { url, stock, shop } = await stocked('sqlite', { mug: 3 });
  await runSql(url, 'CREATE TABLE orders (id VARCHAR(128) PRIMARY KEY, customer VARCHAR(128) NOT NULL)');
  const db = new DatabaseSync(url.slice('sqlite:'.length), { timeout: 5000 });
  onTestFinished(() => db.close());
  const place = (id: string, mug: number) => placeOrder(stock, db, { id, customer: 'p' }, lines({ mug }));

  await place('a', 2);
  await expect(place('b', 2)).rejects.toMatchObject({ cause: { code: 'insufficient_stock' } });
  await place('c', 1);
  expect(await runSql(url, 'SELECT id FROM orders ORDER BY id')).toEqual([{ id: 'a' }, { id: 'c' }]);
  expect(await shop.available('mug')).toBe(0);
});
