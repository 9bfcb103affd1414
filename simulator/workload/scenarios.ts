// The kinds of round. Each draws its own sizes and fault rates, since a bug may show only when other faults are rare.
import type { Command } from '../checker/model.js';
import { lockFromOutside } from '../cluster/faults.js';
import type { World } from '../world/world.js';
import { ITEMS } from './commands.js';
import { Shop } from './shop.js';

/** The longest that a fault leaves a row locked or a process frozen. It passes the time-out for idle transactions. */
const FAULT_MS_MAX = 12_000;

/** Every kind of command on scarce stock, through several processes. */
async function mixedTrade(world: World): Promise<void> {
  const { random, clock } = world;
  const settings = { deadlineMs: random.delay(200, 30_000), waitingMax: random.pick([12, 50_000, 50_000]) };
  const shop = new Shop(world, random.whole(2, 4), settings);
  const { cluster, callers, commands } = shop;
  await shop.deliver(random.whole(3, 25));
  if (random.chance(0.7)) await callers.once(cluster.at(), [commands.floors()]);
  const [commit, lastsMs] = [random.delay(0.05, 0.6), random.delay(50, FAULT_MS_MAX)];
  cluster.network.rates = {
    commit,
    largeCommit: commit,
    other: random.delay(0.02, 0.3),
    delayMs: random.delay(20, 2000),
  };
  void shop.storm(random.delay(30, 1000), lastsMs);
  const pauseMs = random.delay(1, 1000);
  const turn = async (): Promise<unknown> => {
    await clock.sleep(random.delay(0.05, pauseMs));
    const [draw, place] = [random.fraction(), random.whole(0, cluster.processes.length - 1)];
    if (draw < 0.08) return callers.read(random.pick(ITEMS));
    if (draw < 0.16) return Promise.all(commands.checkout().map((command) => callers.persist([command], place)));
    if (draw < 0.26) return callers.persist(Array.from({ length: random.whole(2, 6) }, () => commands.any()));
    const command = commands.any();
    return draw < 0.34
      ? Promise.all([callers.persist([command]), callers.persist([command])])
      : callers.persist([command]);
  };
  await shop.trade(random.whole(100, 400), Array(random.whole(2, 16)).fill(turn));
  await shop.recover();
}

/** Sales through one process, which then commits from remembered rows, and decides a batch while another is in flight. */
async function rush(world: World): Promise<void> {
  const { random, clock } = world;
  const shop = new Shop(world, 2);
  const { cluster, callers, commands } = shop;
  const [sales, items] = [random.whole(300, 600), random.whole(1, 2)];
  await shop.deliver(Math.ceil((sales / items) * random.delay(0.8, 1.5)));
  cluster.network.rates = { commit: random.delay(0.002, 0.02), largeCommit: 0.5, other: 0.002, delayMs: 300 };
  void shop.storm(random.delay(300, 3000), 300);
  const sell = (place: number): Promise<void> => callers.persist([commands.sale(items)], place);
  const wave = async (): Promise<void> => {
    // The engine trusts its memory only after a run of batches that met no other writer.
    for (let left = random.whole(16, 28); left > 0; left--) await sell(0);
    await Promise.all(Array.from({ length: random.whole(50, 56) }, () => sell(0)));
  };
  const rival = (): Promise<void> =>
    clock.sleep((cluster.server.flushMs + 1) * random.delay(30, 300)).then(() => sell(1));
  await shop.trade(sales, [wave, rival]);
  await shop.recover();
}

/** Waves of holds through one process, which settles them from memory, while a rival extends some and moves no item. */
async function holdRush(world: World): Promise<void> {
  const { random, clock } = world;
  const shop = new Shop(world, 2);
  const { cluster, callers, commands } = shop;
  await shop.deliver(random.whole(100, 400));
  cluster.network.rates = { commit: random.delay(0.002, 0.02), largeCommit: 0.2, other: 0.002, delayMs: 300 };
  void shop.storm(random.delay(300, 3000), 300);
  const send = (command: Command, place = 0): Promise<void> => callers.persist([command], place);
  const wave = async (): Promise<void> => {
    for (let left = random.whole(16, 28); left > 0; left--) await send(commands.sale(2));
    const holds = Array.from({ length: random.whole(50, 56) }, () => commands.sale(2, random.pick([2, 5, 5])));
    await Promise.all(holds.map((hold) => send(hold)));
    await clock.sleep(random.delay(0.05, 1500));
    const extending = random.chance(0.5) ? send(commands.extension(random.pick(holds)), 1) : undefined;
    if (random.chance(0.5)) await extending;
    const settle = ({ id }: Command): Promise<void> => send({ type: random.pick(['confirm', 'cancel']), id });
    await Promise.all([extending, ...[...holds, ...random.some(holds, 3)].map(settle)]);
  };
  await shop.trade(random.whole(300, 600), [wave]);
  await shop.recover();
}

/** Holds whose confirmations do not wait for an answer, while many commits are in doubt. */
async function checkouts(world: World): Promise<void> {
  const { random, clock } = world;
  const shop = new Shop(world, random.whole(1, 3));
  const { cluster, callers, commands } = shop;
  await shop.deliver(random.whole(10, 40));
  cluster.network.rates = { commit: 0.6, largeCommit: 0.6, other: random.delay(0.01, 0.3), delayMs: 3000 };
  void shop.storm(random.delay(200, 2000), 1000);
  const turn = async (): Promise<unknown> => {
    await clock.sleep(random.delay(1, 200));
    const place = random.whole(0, cluster.processes.length - 1);
    return Promise.all(commands.checkout().map((command) => callers.persist([command], place)));
  };
  await shop.trade(random.whole(60, 150), Array(random.whole(1, 4)).fill(turn));
  await shop.recover();
}

/** One id of a large batch is locked from outside. Finding it may take a transaction for each halving, and no more. */
async function lockedId(world: World): Promise<void> {
  const shop = new Shop(world, 1);
  const { cluster, callers, commands } = shop;
  const sales = Array.from({ length: world.random.whole(200, 500) }, () => commands.sale(3));
  await shop.deliver(sales.length);
  lockFromOutside(cluster, 'deductions', world.random.pick(sales).id, world.random.delay(500, 3000));
  const answers = await callers.once(cluster.at(), sales);
  const { transactions } = await cluster.at().call(async (stock) => stock.stats());
  if (!answers.every(({ ok }) => ok)) world.fail('service', 'A batch did not outlast a lock on one of its ids');
  if (transactions > 3 * Math.log2(sales.length))
    world.fail('service', `${sales.length} sales took ${transactions} transactions, because one id was locked`);
  await shop.recover();
}

export const SCENARIOS = { mixed: mixedTrade, rush, 'hold-rush': holdRush, checkouts, 'locked-id': lockedId };
export type Scenario = keyof typeof SCENARIOS;
