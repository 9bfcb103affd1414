import { setTimeout as sleep } from 'node:timers/promises';
import { openStock } from 'lastunit';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { shopOn } from '../behaviour/shop.js';
import { canRun, runSql, serverKinds, until } from '../servers/index.js';
import { migrate, type SpiderCluster, shardFlags, spiderProgram, startSpider } from './spider-cluster.js';

const SKUS = ['a', 'b', 'c', 'd'];
const each = (amount: number) => Object.fromEntries(SKUS.map((sku) => [sku, amount]));

describe.runIf(serverKinds.includes('mariadb') && canRun('shards', spiderProgram))('on a Spider head', () => {
  let cluster: SpiderCluster;
  beforeAll(async () => {
    cluster = await startSpider();
  });
  afterAll(() => cluster?.kill());

  /** Ten of each SKU. The head reaches the first node through a proxy. */
  async function openShop() {
    const { url, shards, toNode, toHead, close } = await cluster.behindProxies();
    const stock = await openStock({ url: toHead.url });
    onTestFinished(() => close(stock));
    const shop = shopOn(stock);
    await shop.fill(each(10));
    /** Read on the data nodes themselves. */
    const column = (name: string, table: string) =>
      Promise.all(
        shards.map(async (node) =>
          (await runSql(node, `SELECT * FROM lastunit_${table}`)).map((row) => `${row[name]}`),
        ),
      );
    const levels = async () => (await column('available', 'items')).flat().map(Number);
    return { url, shards, stock, shop, toNode, column, levels };
  }

  /** The recovery that docs/scaling.md describes. Gives what it did. */
  async function recover(): Promise<string[]> {
    const done: string[] = [];
    for (const node of cluster.nodes) {
      for (const { data, gtrid_length: split, formatID } of await runSql(node.url, 'XA RECOVER')) {
        const [verdict] = await runSql(
          cluster.head.url,
          `SELECT status FROM mysql.spider_xa WHERE LEFT(data, gtrid_length + bqual_length) = '${data}'`,
        );
        const verb = verdict?.status === 'COMMIT' ? 'COMMIT' : 'ROLLBACK';
        await runSql(node.url, `XA ${verb} '${data.slice(0, split)}', '${data.slice(split)}', ${formatID}`);
        done.push(verb);
      }
    }
    await runSql(cluster.head.url, 'DELETE FROM mysql.spider_xa_member', 'DELETE FROM mysql.spider_xa');
    return done;
  }

  test('rows land on both nodes, and an item shares its node with its ledger', async () => {
    const { shop, column } = await openShop();
    for (const sku of SKUS) await shop.take(sku, { [sku]: 1 });
    const items = await column('sku', 'items');
    for (const spread of [items, await column('id', 'deductions')]) {
      expect(spread.flat().sort()).toEqual(SKUS);
      for (const rows of spread) expect(rows).not.toEqual([]);
    }
    expect((await column('sku', 'movements')).map((skus) => [...new Set(skus)])).toEqual(items);
  });

  test('a cart that spans the shards is all or nothing', async () => {
    const { shop, levels } = await openShop();
    for (const short of SKUS) {
      expect(await shop.take('o', { ...each(1), [short]: 11 })).toMatchObject({ code: 'insufficient_stock' });
    }
    expect(await levels()).toEqual([10, 10, 10, 10]);
    expect(await shop.take('o', each(1))).toMatchObject({ ok: true });
    expect(await levels()).toEqual([9, 9, 9, 9]);
  });

  // Spider commits a read in two phases too, so one in the background would spring the traps that are set for a sale.
  test('a stock that is kept from its upkeep sends a node nothing unasked', async () => {
    const { toNode, toHead, close } = await cluster.behindProxies();
    const asked: string[] = [];
    const stock = await openStock({ url: toHead.url });
    onTestFinished(() => close(stock));
    toNode.onRequest = (bytes) => void asked.push(bytes.toString('latin1'));
    await sleep(200);
    expect(asked.filter((text) => text.includes('xa prepare'))).toEqual([]);
  });

  test.each([
    ['a node', 'before its commit', 'xa prepare', 'freezeBefore', 10, []],
    ['a node', 'once it has prepared', 'xa prepare', 'freezeAfter', 10, ['ROLLBACK']],
    ['a node', 'during its commit', 'xa commit', 'freezeBefore', 9, ['COMMIT']],
    ['the head', 'before a commit', 'xa prepare', 'freezeBefore', 10, []],
    ['the head', 'once a node has prepared', 'xa prepare', 'freezeAfter', 10, ['ROLLBACK']],
    ['the head', 'during a commit', 'xa commit', 'freezeBefore', 9, ['COMMIT', 'COMMIT']],
  ] as const)('%s killed %s leaves no half order after the recovery', async (who, _, step, fault, left, verbs) => {
    const { stock, shop, toNode, levels } = await openShop();
    const victim = who === 'a node' ? cluster.nodes[0] : cluster.head;
    const struck = toNode.once((bytes) => bytes.includes(step), fault);
    const order = { id: 'o', lines: SKUS.map((sku) => ({ sku, quantity: 1 })) };
    const answer = stock.deduct(order, { deadlineMs: 3000 }).catch((error) => error);
    await struck;
    await victim.kill();
    toNode.cutAll();
    const unanswered = await answer;
    await victim.restart();
    onTestFinished(async () => void (await recover()));

    expect(unanswered).toMatchObject({ code: 'outcome_unknown' });
    expect(await recover()).toEqual(verbs);
    expect(await levels()).toEqual([left, left, left, left]);
    expect(await until('the head', () => shop.deduct(order))).toMatchObject({ ok: true, replayed: left === 9 });
    expect(await levels()).toEqual([9, 9, 9, 9]);
    expect(await until('the audit', () => stock.audit())).toMatchObject({ ok: true, problems: [] });
  });

  // Only the first node is left with its part prepared, so whatever lies on it is hidden from the audit.
  test.each([
    ['a deduction without its record', 'deduct', 1, 0],
    ['a deduction without its movement', 'deduct', 0, 1],
    ['an adjustment without its record', 'adjust', 1, 0],
  ] as const)('a repair does not take %s for damage while its commit is unfinished', async (_, type, item, record) => {
    const { stock, shop, toNode, column } = await openShop();
    // An id lies on the node of the SKU with the same name.
    const names = await column('sku', 'items');
    const [sku, id] = [names[item][0], names[record][0]];
    // These sort first, and push the hidden rows off the first page.
    const earlier = Array.from({ length: 1200 }, (_, n) => String(n));
    await Promise.all(earlier.map((id) => stock.adjust({ id, lines: [{ sku: id, delta: 1 }] })));
    await Promise.all(earlier.map((id) => shop.take(id, { [id]: 1 })));
    const struck = toNode.once((bytes) => bytes.includes('xa commit'), 'freezeBefore');
    const line = type === 'deduct' ? { sku, quantity: 1 } : { sku, delta: -1 };
    const answer = stock[type]({ id, lines: [line] }, { deadlineMs: 1000 }).catch((error) => error);
    await struck;
    await cluster.nodes[0].kill();
    toNode.cutAll();
    expect(await answer).toMatchObject({ code: 'outcome_unknown' });
    await cluster.nodes[0].restart();
    onTestFinished(async () => void (await recover()));
    expect(await until('the audit', () => stock.audit())).toMatchObject({ ok: false });

    const stopped = { ok: false, changed: [], toCheck: [expect.stringContaining('XA RECOVER')] };
    expect(await stock.audit({ repair: true })).toMatchObject(stopped);
    expect(await recover()).toEqual(['COMMIT']);
    expect(await stock.audit({ repair: true })).toMatchObject({ ok: true, changed: [], toCheck: [] });
    expect(await until('the head', () => shop.take('rest', { [sku]: 10 }))).toMatchObject({ ok: false });
  });

  test('an audit reads each deduction once, across pages and nodes', async () => {
    const { stock, shop } = await openShop();
    await shop.fill({ many: 5000 });
    await Promise.all(Array.from({ length: 4500 }, (_, n) => shop.take(`${n} "单\\`, { many: 1 })));
    expect(await stock.audit()).toMatchObject({ ok: true, deductions: 4500 });
  });

  test('a repair mends real damage', async () => {
    const { url, stock, shop, levels } = await openShop();
    await shop.take('o', each(1));
    await runSql(url, 'DELETE FROM lastunit_deductions');
    expect(await stock.audit({ repair: true })).toMatchObject({ ok: true, changed: { length: SKUS.length + 1 } });
    expect(await levels()).toEqual([10, 10, 10, 10]);
  });

  // Spider names a transaction after its connection's number, and a head that restarts gives the same numbers again.
  test.each(['head', 'node'])('sales go on, and spare what a crash left under their ids on the %s', async (where) => {
    const { url, shards, shop, levels } = await openShop();
    const ours = 'SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()';
    await runSql(shards[1], 'CREATE TABLE interrupted (id INT)');
    onTestFinished(async () => void (await recover()));
    for (const name of (await runSql(url, ours)).map(({ id }) => Number(id).toString(16))) {
      const xid = `'${name}', '1', 1`;
      const write = [`XA START ${xid}`, 'INSERT INTO interrupted VALUES (1)', `XA END ${xid}`, `XA PREPARE ${xid}`];
      if (where === 'node') await runSql(shards[1], ...write);
      await runSql(url, `REPLACE INTO mysql.spider_xa VALUES (1, ${name.length}, 1, '${name}1', 'COMMIT')`);
    }
    const leftovers = async () => [
      await runSql(url, 'SELECT * FROM mysql.spider_xa'),
      await runSql(shards[1], 'XA RECOVER'),
    ];
    const before = await leftovers();
    for (const id of ['first', 'second']) expect(await shop.take(id, each(1))).toMatchObject({ ok: true });
    expect(await levels()).toEqual([8, 8, 8, 8]);
    expect(await leftovers()).toEqual(before);
  });

  test('the printed schema works when it is run by hand, and printing changes nothing', async () => {
    const { url, shards } = await cluster.emptyDatabases();
    const { stdout } = await migrate('--db', url, ...shardFlags(shards), '--print', '--json');
    expect(await runSql(url, 'SHOW TABLES')).toEqual([]);
    const { scripts } = JSON.parse(stdout);
    for (const [index, server] of [...shards, url].entries()) await runSql(server, ...scripts[index].statements);
    const stock = await openStock({ url, migrate: false });
    onTestFinished(() => stock.close());
    await shopOn(stock).fill(each(1));
    for (const node of shards) expect(await runSql(node, 'SELECT * FROM lastunit_items')).not.toEqual([]);
  });

  test('migrate names a node that does not flush its commits', async () => {
    const { url, shards } = await cluster.emptyDatabases();
    await runSql(shards[1], 'SET GLOBAL innodb_flush_log_at_trx_commit = 2');
    onTestFinished(async () => void (await runSql(shards[1], 'SET GLOBAL innodb_flush_log_at_trx_commit = 1')));
    const { stderr } = await migrate('--db', url, ...shardFlags(shards));
    expect(stderr.match(/.*can lose.*/g)).toEqual([expect.stringMatching(/127\.0\.0\.2.*flush_log_at_trx_commit/)]);
  });

  test('a password of any characters reaches the node, and is never printed', async () => {
    const { url, shards } = await cluster.emptyDatabases();
    const login = `CREATE USER shop@'127.0.0.1' IDENTIFIED BY 's3cret''\\\\"x'`;
    await runSql(shards[0], login, `GRANT ALL ON *.* TO shop@'127.0.0.1'`);
    const flags = shardFlags([shards[0].replace('root', `shop:${encodeURIComponent(`s3cret'\\"x`)}`), shards[1]]);
    for (const more of [['--print'], []]) {
      expect(JSON.stringify(await migrate('--db', url, ...flags, ...more))).not.toContain('s3cret');
    }
    expect(await runSql(url, 'SELECT * FROM lastunit_items')).toEqual([]);
  });

  test('stamps the heartbeat that replicas are judged by', async () => {
    const { url } = await cluster.createDatabase();
    // A second way into the same head stands for a replica that never lags.
    const stock = await openStock({ url, replicas: [url] });
    onTestFinished(() => stock.close());
    await stock.ping();
    await until('a healthy replica', () => stock.stats().replicasHealthy === 1);
  });

  test('migrating again changes nothing, and a list of shards that cannot work is refused', async () => {
    const { url, shards } = await cluster.createDatabase();
    await runSql(
      url,
      `INSERT INTO lastunit_items (sku, location, available, held, version, issued, last_count_version)
       VALUES ('a', '', 0, 0, 0, 0, 0)`,
    );
    await migrate('--db', url, ...shardFlags(shards));
    expect(await runSql(url, 'SELECT * FROM lastunit_items')).toHaveLength(1);
    for (const [head, nodes, reason] of [
      [url, shards.toReversed(), 'Rows are never moved'],
      [(await cluster.head.createDatabase()).url, shards, 'already holds stock'],
      [url, shards.slice(1), 'twice or more'],
      [url, [shards[0], shards[0]], 'a host name of its own'],
      [shards[0], shards, 'spider_internal_xa=1'],
      ['sqlite::memory:', shards, 'mysql:// URLs'],
    ] as const) {
      const refusal = { code: 2, stderr: expect.stringContaining(reason) };
      await expect(migrate('--db', head, ...shardFlags(nodes))).rejects.toMatchObject(refusal);
    }
  });
});
