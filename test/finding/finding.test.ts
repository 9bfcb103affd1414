import { expect, test } from 'vitest';
import { clientWay, libraryWay } from '../behaviour/way.js';
import { createDatabase, databaseKinds, runSql } from '../servers/index.js';
import { stocked } from '../stock/fixture.js';
import { erasureTest } from './erasure.js';
import { allDeductions, findingSuite } from './suite.js';

for (const kind of databaseKinds) {
  findingSuite(libraryWay(kind, () => createDatabase(kind)));
  erasureTest(kind, () => createDatabase(kind));
}
findingSuite(clientWay('sqlite', () => createDatabase('sqlite')));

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
