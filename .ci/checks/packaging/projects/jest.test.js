// Jest with no configuration, which loads only CommonJS.
const { readdirSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { LastunitError, openStock } = require('lastunit');
const { connect } = require('lastunit/client');
const { exports: entryPoints } = require('lastunit/package.json');
const { openTestStock } = require('lastunit/testing');
const { databaseUrls, sellOut } = require('./sale.cjs');

jest.setTimeout(60_000);

test.each(databaseUrls)('the library sells out on %s', async (url) => {
  await sellOut(await openStock({ url }), LastunitError);
});

test('the client sells out', () => sellOut(connect({ url: process.env.SERVICE_URL }), LastunitError));

test("a test stock's hold runs out when its clock is advanced", async () => {
  const stock = await openTestStock({ now: new Date('2030-01-01T00:00:00Z') });
  try {
    await stock.adjust({ id: 'delivery', lines: [{ sku: 'mug', delta: 1 }] });
    await stock.deduct({ id: 'cart', lines: [{ sku: 'mug', quantity: 1 }], holdSeconds: 900 });
    await stock.advance(900);
    expect(await stock.get({ sku: 'mug' })).toMatchObject({ available: 1, held: 0 });
    expect(await stock.confirm({ id: 'cart' })).toMatchObject({ code: 'expired' });
    await expect(stock.advance(-1)).rejects.toBeInstanceOf(LastunitError);
  } finally {
    await stock.close();
  }
});

test.each(Object.keys(entryPoints))('%s loads', (path) => {
  expect(Object.keys(require(`lastunit${path.slice(1)}`))).not.toEqual([]);
});

test('so does every part that loads only when it is used', () => {
  const folder = join(dirname(require.resolve('lastunit')), 'chunks');
  const parts = readdirSync(folder).filter((name) => name !== 'sqlite-worker.js');
  expect(parts).not.toEqual([]);
  for (const name of parts) require(join(folder, name));
});
