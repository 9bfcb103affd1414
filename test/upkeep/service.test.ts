import { connect } from 'lastunit/client';
import { expect, onTestFinished, test } from 'vitest';
import { DONE, lines, shopOn } from '../behaviour/shop.js';
import { serve } from '../behaviour/way.js';
import { runSql } from '../servers/index.js';
import { ending, stocked } from '../stock/fixture.js';
import { boundary } from './boundary.js';

test('a running service tells of damage and of a pruned history, and sells again after a repair', async () => {
  const { url, stock } = await stocked('sqlite', { mug: 10, cup: 10 });
  const service = await serve({ url });
  const client = connect({ url: service.url });
  onTestFinished(() => client.close().then(service.stop));
  const shop = shopOn(client);
  await shop.take('first', { mug: 1 });
  await stock.prune({ before: await boundary() });
  expect(await shop.history({ sku: 'mug' })).toEqual({ items: [], next: null, firstVersion: 3 });

  await runSql(url, `DELETE FROM lastunit_items WHERE sku = 'mug'`);
  const [damaged, sound] = await Promise.all([ending(shop.take('a', { mug: 1 })), shop.take('b', { cup: 1 })]);
  expect([damaged, sound]).toMatchObject([{ code: 'corrupt', message: expect.stringContaining('--repair') }, DONE]);
  const answer = await fetch(`${service.url}/v1/deductions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ id: 'a', lines: lines({ mug: 1 }) }),
  });
  expect([answer.status, await answer.json()]).toMatchObject([503, { code: 'unavailable', cause: 'corrupt' }]);

  await stock.audit({ repair: true });
  expect(await shop.take('a', { mug: 9 })).toMatchObject(DONE);
});
