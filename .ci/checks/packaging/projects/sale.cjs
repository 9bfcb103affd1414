// What every project does with the package, however it got hold of it.
// It requires nothing, so that a bundle fails only for what the package itself needs.
const assert = process.getBuiltinModule('node:assert/strict');

/** Sells out an item of its own, through the library or the client, and closes it. */
async function sellOut(stock, LastunitError) {
  const sku = crypto.randomUUID();
  const order = (id, quantity) => stock.deduct({ id: `${sku}-${id}`, lines: [{ sku, quantity }] });
  try {
    await stock.adjust({ id: sku, lines: [{ sku, delta: 3 }] });
    assert.equal((await order('first', 2)).ok, true);
    assert.equal((await order('second', 2)).code, 'insufficient_stock');
    assert.equal((await stock.get({ sku })).available, 1);
    await assert.rejects(order('third', -1), LastunitError);
  } finally {
    await stock.close();
  }
}

/** The PostgreSQL and MariaDB servers that the check has started. */
const serverUrls = process.env.SERVER_URLS.split(' ');
const databaseUrls = ['sqlite::memory:', 'sqlite:shop.db', ...serverUrls];

module.exports = { sellOut, databaseUrls };
