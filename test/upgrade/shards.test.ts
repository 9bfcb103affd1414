import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DONE } from '../behaviour/shop.js';
import { migrate, type SpiderCluster, shardFlags, spiderProgram, startSpider } from '../scaling/spider-cluster.js';
import { canRun, releaseBuild, runSql, serverKinds, startProxy } from '../servers/index.js';
import { ending, expectSound, open } from '../stock/fixture.js';
import { answersOf, expectListed, manyRows, node, openRelease, schemaOf, writeHistory } from './fixture.js';

describe.runIf(serverKinds.includes('mariadb') && canRun('shards', spiderProgram))('upgrading shards', () => {
  let cluster: SpiderCluster;
  let releaseCommand: string;
  beforeAll(async () => {
    cluster = await startSpider();
    releaseCommand = join(await releaseBuild(), 'dist/cli/main.js');
  }, 300_000);
  afterAll(() => cluster?.kill());

  const schemasOf = ({ url, shards }: { url: string; shards: string[] }) => Promise.all([url, ...shards].map(schemaOf));

  test('it is killed between two nodes, stops the release, goes on, and gives the same answers', async () => {
    const database = await cluster.emptyDatabases();
    const { url, shards } = database;
    const toNode = await startProxy(shards[0]);
    onTestFinished(() => toNode.close());
    // The node behind the proxy is the second to be changed.
    const flags = ['--db', url, ...shardFlags([shards[1], toNode.url])];
    await node(releaseCommand, 'migrate', ...flags);
    const answers = await writeHistory(url, manyRows);
    const old = await openRelease(url);
    const refusal = { code: 'schema_mismatch', message: expect.stringContaining('--shard') };
    expect(await ending(open(url))).toMatchObject(refusal);

    const atNode = toNode.once(/ALTER TABLE lastunit_items/, 'freezeBefore');
    const dying = migrate(...flags);
    await atNode;
    dying.child.kill('SIGKILL');
    expect(await ending(dying)).toMatchObject({ signal: 'SIGKILL' });
    toNode.thaw();
    expect(await ending(open(url))).toMatchObject(refusal);
    // These items lie on both nodes, so the node that is not changed yet must not take its half.
    const both = Object.fromEntries(['many-0', 'many-1', 'many-2', 'many-3'].map((sku) => [sku, 1]));
    expect(await ending(old.shop.fill(both))).toMatchObject({ message: expect.stringContaining('counted_version') });

    await Promise.all([migrate(...flags), migrate(...flags)]);
    expect(await ending(old.shop.cancel({ id: 'unseen too' }))).toMatchObject({ code: 'unavailable' });
    const { stock, shop } = await open(url, { migrate: false });
    expect(await answersOf(shop)).toMatchObject(answers);
    expect(await Promise.all(Object.keys(both).map(shop.available))).toEqual([0, 0, 0, 0]);
    await expectListed(stock);
    await stock.configure({ id: 'backorders', lines: [{ sku: 'X', floor: -100 }] });
    expect(await shop.take('owed', { X: 60 }, { shipLater: true })).toMatchObject(DONE);
    await expectSound(stock);
    const owed = `SELECT available_change FROM lastunit_ledger WHERE sku = 'X' AND deduction_id = 'owed'`;
    expect((await runSql(url, owed)).map((row) => Number(row.available_change))).toEqual([-60]);
    expect(await schemasOf(database)).toEqual(await schemasOf(await cluster.createDatabase()));
  });

  test('the printed scripts upgrade the tables, twice over, and leave the rows to `migrate`', async () => {
    const database = await cluster.emptyDatabases();
    const { url, shards } = database;
    await node(releaseCommand, 'migrate', '--db', url, ...shardFlags(shards));
    const answers = await writeHistory(url);
    const { scripts } = JSON.parse((await migrate('--db', url, ...shardFlags(shards), '--print', '--json')).stdout);
    for (const _ of ['once', 'again']) {
      for (const [index, server] of [...shards, url].entries()) await runSql(server, ...scripts[index].statements);
    }
    expect(await ending(open(url, { migrate: false }))).toMatchObject({ code: 'schema_mismatch' });
    await migrate('--db', url);
    const { stock, shop } = await open(url, { migrate: false });
    expect(await answersOf(shop)).toMatchObject(answers);
    await expectListed(stock);
    expect(await schemasOf(database)).toEqual(await schemasOf(await cluster.createDatabase()));
  });
});
