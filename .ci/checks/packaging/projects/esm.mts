// An ES module in TypeScript, with no @types package in scope.
import { type DeductionResult, LastunitError, openStock } from 'lastunit';
import { connect } from 'lastunit/client';
import { openRows } from 'lastunit/rows';
import { defineSync } from 'lastunit/sync';
import { openTestStock, type TestStock } from 'lastunit/testing';
// @ts-expect-error It has no declarations.
import { databaseUrls, sellOut } from './sale.cjs';

declare const process: { env: { SERVICE_URL: string } };

function check(promise: string, holds: boolean): void {
  if (!holds) throw new Error(`It is not true that ${promise}`);
}

for (const url of databaseUrls) await sellOut(await openStock({ url }), LastunitError);

const url = process.env.SERVICE_URL;
const client = connect({ url });
await client.adjust({ id: 'delivery-1', lines: [{ sku: 'mug', delta: 3 }] });
const result: DeductionResult = await client.deduct({ id: 'order-1', lines: [{ sku: 'mug', quantity: 2 }] });
check('the client deducts', result.ok);
// @ts-expect-error The types are real: a quantity is a number.
await client.deduct({ id: 'order-2', lines: [{ sku: 'mug', quantity: '2' }] }).catch(() => undefined);
await client.close();

const stock = await openStock();
check("the library reads the service's file", (await stock.get({ sku: 'mug' }))?.available === 1);
await stock.close();
await (await openRows({ url: 'sqlite:lastunit.db' })).close();
check('lastunit/sync loads', typeof defineSync === 'function');

const testStock: TestStock = await openTestStock({ now: '2030-01-01T00:00:00Z' });
await testStock.advance(60);
check("a test stock's clock moves", testStock.now().toISOString() === '2030-01-01T00:01:00.000Z');
await testStock.close();

for (const path of ['/', '/docs']) {
  const page = await (await fetch(new URL(path, url))).text();
  const script = /<script[^>]* src="([^"]+)"/.exec(page)?.[1];
  // An unread body would keep its connection, and this program, alive.
  const isServed = script !== undefined && (await fetch(new URL(script, url), { method: 'HEAD' })).ok;
  check(`${path} and its script are served`, isServed);
}
