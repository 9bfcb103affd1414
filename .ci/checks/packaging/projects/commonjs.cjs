const assert = require('node:assert/strict');
const { LastunitError, openStock } = require('lastunit');
const { connect } = require('lastunit/client');
const { exports: entryPoints } = require('lastunit/package.json');
const { databaseUrls, sellOut } = require('./sale.cjs');

async function main() {
  for (const url of databaseUrls) await sellOut(await openStock({ url }), LastunitError);
  await sellOut(connect({ url: process.env.SERVICE_URL }), LastunitError);

  // A program that mixes `require` and `import` must get one copy of the library, not two.
  for (const path of Object.keys(entryPoints).filter((path) => !path.endsWith('.json'))) {
    const name = `lastunit${path.slice(1)}`;
    assert.equal(require(name), await import(name));
  }
}

main();
