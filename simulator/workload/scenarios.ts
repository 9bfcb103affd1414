// The kinds of round. Each draws its own sizes and fault rates, since a bug may show only when other faults are rare.
import { Cluster } from '../cluster/cluster.js';
import { Faults, lockFromOutside } from '../cluster/faults.js';
import { CALM } from '../database/network.js';
import type { World } from '../world/world.js';
import { Callers, isDecided } from './callers.js';
import { Commands, ITEMS } from './commands.js';
import { Followers } from './followers.js';

/** Once the faults stop, this is long enough for every lock, lease and hold to run out. */
const RECOVERY_MS = 120_000;
/** The longest that a fault may leave a row locked, or a process frozen. */
const FAULT_MS_MAX = 12_000;

class Shop {
  readonly cluster: Cluster;
  readonly callers: Callers;
  readonly commands: Commands;
  private readonly followers: Followers;
  private faults: Faults | undefined;
  private stormy = false;

  constructor(
    private readonly world: World,
    processes: number,
    settings = { deadlineMs: 30_000, waitingMax: 50_000 },
  ) {
    this.cluster = new Cluster(world, processes, settings);
    this.callers = new Callers(this.cluster);
    this.commands = new Commands(world.random, this.cluster.checker.timeline);
    this.followers = new Followers(this.cluster);
  }

  async deliver(units: number): Promise<void> {
    await this.callers.once(this.cluster.at(), [this.commands.delivery(units)]);
  }

  /** Injects some kinds of fault, about this far apart, until the recovery. */
  async storm(apartMs: number, lastsMs: number): Promise<void> {
    const { random, clock } = this.world;
    this.faults = new Faults(this.cluster, lastsMs, () => this.commands.comingOrderId);
    const kinds = random.some(this.faults.all, 8);
    for (this.stormy = true; this.stormy; await clock.sleep(random.delay(apartMs / 8, apartMs * 4))) {
      random.pick(kinds)();
    }
  }

  /** Each of the callers repeats its turn until this many commands have been sent in all. */
  async trade(commands: number, turns: (() => Promise<unknown>)[]): Promise<void> {
    const repeat = async (turn: () => Promise<unknown>): Promise<void> => {
      while (this.callers.sent < commands) await turn();
    };
    await Promise.all(turns.map(repeat));
  }

  /** Stops the faults. Every process must then serve again unaided, release the holds, finish the feed and close. */
  async recover(): Promise<void> {
    const { cluster, callers, commands, followers } = this;
    const { server, checker, network, processes } = cluster;
    [this.stormy, network.rates] = [false, CALM];
    for (const process of processes) {
      const delivery = commands.delivery(1);
      await this.until('service', async () => {
        const [answer] = await callers.once(process, [delivery]);
        return answer && isDecided(answer) ? undefined : `${process.name} still answers ${answer?.message}`;
      });
    }
    await this.until('service', () => checker.timeline.holdsIn('held').map((id) => `${id} is still held`)[0]);
    await this.until('service', () => (this.faults?.closing ? 'A process has not closed' : undefined));
    await this.until('feed', () => followers.copy.difference(server.storage));
    await Promise.all(processes.map((process) => process.call((stock) => stock.close())));
  }

  private async until(
    rule: 'service' | 'feed',
    problem: () => Promise<string | undefined> | string | undefined,
  ): Promise<void> {
    const { clock } = this.world;
    const endMs = clock.nowMs + RECOVERY_MS;
    for (let found = await problem(); found; found = await problem()) {
      if (clock.nowMs > endMs) this.world.fail(rule, `${found}, long after the last fault`);
      await clock.sleep(100);
    }
  }
}

/** Every kind of command on scarce stock, through several processes. */
async function mixedTrade(world: World): Promise<void> {
  const { random, clock } = world;
  const settings = { deadlineMs: random.delay(200, 30_000), waitingMax: random.pick([12, 50_000, 50_000]) };
  const shop = new Shop(world, random.whole(2, 4), settings);
  const { cluster, callers, commands } = shop;
  await shop.deliver(random.whole(3, 25));
  const [commit, lastsMs] = [random.delay(0.05, 0.6), random.delay(50, FAULT_MS_MAX)];
  cluster.network.rates = {
    commit,
    unverified: commit,
    other: random.delay(0.02, 0.3),
    delayMs: random.delay(20, 2000),
  };
  void shop.storm(random.delay(30, 1000), lastsMs);
  const pauseMs = random.delay(1, 100);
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
  const [sales, items] = [random.whole(400, 900), random.whole(1, 2)];
  await shop.deliver(Math.ceil((sales / items) * random.delay(0.8, 1.5)));
  cluster.network.rates = { commit: 0.005, unverified: random.delay(0.05, 0.3), other: 0.002, delayMs: 300 };
  void shop.storm(random.delay(100, 1000), 300);
  const sell = (place: number): Promise<void> => callers.persist([commands.sale(items)], place);
  const after = (flushes: number, turn: () => Promise<unknown>) => (): Promise<unknown> =>
    clock.sleep((cluster.server.flushMs + 1) * random.delay(flushes / 2, flushes * 2)).then(turn);
  await shop.trade(sales, [
    () => sell(0),
    after(20, () => Promise.all(Array.from({ length: random.whole(50, 60) }, () => sell(0)))),
    after(100, () => sell(1)),
  ]);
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

/** Rounds take these in turn. */
export const SCENARIOS: ((world: World) => Promise<void>)[] = [
  mixedTrade,
  rush,
  lockedId,
  ...Array(17).fill(mixedTrade),
];
