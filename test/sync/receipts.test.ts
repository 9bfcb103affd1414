import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { Receipts } from '../../dist/sync/kafka/receipts.js';
import { planOf } from '../../dist/sync/plan.js';
import { storeOf } from '../../dist/sync/store/store.js';
import { routesConfig } from './fixtures.js';
import { newTarget, open } from './session.js';

const at = (offset: number) => new Map([[0, offset]]);

/** The last batch of partition 0 began at offset 5. */
async function afterOneSend() {
  const config = routesConfig(await newTarget());
  const sync = await open(config);
  const database = await openDatabase(config.target.url);
  onTestFinished(() => database.close());
  const receipts = new Receipts(storeOf(database, planOf(config)), 'changes', sync.log);
  await receipts.keep(at(5));
  /** Checks the partition, whose end was `end` just before a batch was sent to it at that offset. */
  const checkBesideSend = (end: number) => receipts.check(() => receipts.keep(at(end)).then(() => at(end)));
  return { sync, receipts, checkBesideSend };
}

test("a send that overtakes the look at a partition's end is no loss", async () => {
  const { sync, checkBesideSend } = await afterOneSend();
  await checkBesideSend(6);
  expect((await sync.parked()).items).toEqual([]);
});

test("a loss that a send and a look both see is parked once, and that send's own loss shows too", async () => {
  const { sync, receipts, checkBesideSend } = await afterOneSend();
  await checkBesideSend(3);
  expect((await sync.parked()).items).toMatchObject([{ kind: 'gap', origin: 'changes/0', tries: 1 }]);
  await receipts.check(async () => at(3));
  expect((await sync.parked()).items).toMatchObject([{ tries: 2 }]);
});
