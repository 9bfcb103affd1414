import { setTimeout as sleep } from 'node:timers/promises';
import { type Disk, until } from '../test/servers/index.js';
import { POWER_CUT } from './backends/power.js';
import { Caller } from './caller.js';
import type { Violation } from './checker/evidence.js';
import type { Command, History, Place } from './checker/history.js';
import { Client, type Shop } from './client.js';
import { type Cluster, judge, type Setup, startCluster } from './cluster.js';
import { type Fault, fault, longFreeze, redisFaults, serviceFaults } from './faults.js';
import { Follower } from './follower.js';
import { Janitor } from './janitor.js';
import type { Random } from './random.js';
import type { Service } from './service.js';
import { HOT, ITEMS } from './trade.js';

const SERVICES = 3;
const CLIENTS = 24;
const TILL_CLIENTS = 3;
const FOLLOWERS = 2;
/** A storm with less trade would prove little, so on a slow machine it goes on for up to this much longer. */
const ACKNOWLEDGED_MIN = 1000;
const OVERTIME_MS_MAX = 30_000;
/** A shorter storm would be little else than its long freeze. */
const LONG_FREEZE_STORM_MS_MIN = 45_000;

export interface Verdict {
  history: History;
  /** How often each fault struck. */
  faults: Map<string, number>;
  cacheSales: number;
  violations: Violation[];
}

/** How a set-up's rushes must look to reach the paths that it is for. */
function rushOf({ setup, redis }: Cluster): { stretch: number; units: number; oneServicePercent: number } {
  if (setup.eager) return { stretch: 3, units: 20_000, oneServicePercent: 70 };
  return redis ? { stretch: 3, units: 2000, oneServicePercent: 20 } : { stretch: 1, units: 100, oneServicePercent: 20 };
}

const delivery = (id: string, places: Place[], delta: number): Command => {
  return { type: 'adjust', id, lines: places.map((place) => ({ ...place, delta })) };
};

/** Clients and faults at once, on one set-up. */
class Storm {
  readonly faults = new Map<string, number>();
  readonly shop: Shop;
  readonly followers: Follower[];
  readonly janitor: Janitor;
  private readonly ended = new AbortController();
  private readonly strikes = new Set<Promise<boolean>>();
  private blackout: Promise<void> | undefined;
  private longFreezeAtMs = Infinity;
  private favourite: Service | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly random: Random,
  ) {
    // An item enters the cache tier by its rate of sales, which a slow machine reaches only in long batches.
    const rushLengthMax = cluster.redis ? 80 : 16;
    this.shop = { caller: new Caller(), urls: () => this.urls(), rush: false, rushLengthMax, open: true, recent: [] };
    this.followers = Array.from({ length: FOLLOWERS }, () => new Follower(this.shop.caller));
    this.janitor = new Janitor(cluster.program, cluster.backend, this.shop.caller.history);
  }

  async rage(durationMs: number): Promise<void> {
    const { cluster, shop, random } = this;
    await this.insist(this.urls()[0] as string, delivery('opening', ITEMS, 15));
    if (durationMs >= LONG_FREEZE_STORM_MS_MIN) this.longFreezeAtMs = performance.now() + durationMs / 2;
    const databasePauseMs = cluster.backend.pauseMs ?? Math.min(12_000, Math.round(durationMs * 0.6));
    await Promise.all([
      ...Array.from({ length: CLIENTS }, (_, index) => new Client(`c${index}`, shop, random.fork(index)).run()),
      ...cluster.services.map((service, index) => this.inject(`service ${index}`, () => this.faultsOf(service), 360)),
      ...cluster.tills.map((till) => this.useTill(till)),
      ...this.followers.map((follower, index) => follower.run(shop, random.fork(`follower ${index}`))),
      this.janitor.keepAuditing(shop, random.fork('audits')),
      cluster.setup.pruning && this.janitor.keepPruning(shop, random.fork('pruning')),
      this.inject('database', () => this.databaseFaults(), databasePauseMs),
      this.inject('redis', () => redisFaults(cluster), 3000),
      this.changeSeasons(random.fork('seasons')),
      this.outlast(durationMs).then(() => {
        shop.open = false;
        this.ended.abort();
      }),
    ]);
    const closings = cluster.services.map(({ url, troubles }, index) =>
      this.insist(url, delivery(`closing-${index}`, HOT, 1)).catch((error: Error) => troubles.push(error.message)),
    );
    await Promise.all(closings);
  }

  private async outlast(durationMs: number): Promise<void> {
    const { tries } = this.shop.caller.history;
    const isEnough = (): boolean =>
      tries.filter(({ outcome }) => outcome === 'acknowledged').length >= ACKNOWLEDGED_MIN;
    await sleep(durationMs);
    for (let overtimeMs = 0; overtimeMs < OVERTIME_MS_MAX && !isEnough(); overtimeMs += 500) await sleep(500);
  }

  private useTill(till: Service): Promise<unknown> {
    const names = Array.from({ length: TILL_CLIENTS }, (_, index) => `t${index}`);
    return Promise.all([
      ...names.map((name) => new Client(name, this.shop, this.random.fork(name), till.url).run()),
      this.inject('till', () => serviceFaults(till, /COMMIT/), 1500),
    ]);
  }

  /** As a load balancer would, this leaves out the services that are down. */
  private urls(): string[] {
    const { services } = this.cluster;
    const up = this.favourite?.up ? [this.favourite] : services.filter(({ up }) => up);
    return (up.length > 0 ? up : services).map(({ url }) => url);
  }

  /** Before and after the faults, every service must take a command. */
  private async insist(url: string, command: Command): Promise<void> {
    await until(`${command.id} to be answered`, async () => {
      const [attempt] = await this.shop.caller.send(url, [command]);
      // No retry mends an answer that has a cause.
      return attempt?.outcome === 'acknowledged' || attempt?.outcome === 'refused' || attempt?.answer?.cause;
    });
  }

  private faultsOf(service: Service): Fault[] {
    const link = service.links.database;
    const due = service === this.cluster.services[0] && performance.now() > this.longFreezeAtMs;
    const rare = link && due && longFreeze(service, link);
    return rare && !this.faults.has(rare.name) ? [rare] : serviceFaults(service);
  }

  private databaseFaults(): Fault[] {
    const { faults, sharedDisk } = this.cluster.backend;
    return sharedDisk ? [fault(POWER_CUT, 1, () => this.cutPower(sharedDisk))] : faults;
  }

  /** No other fault may be under way, since one that has killed a process starts it again. */
  private async cutPower(disk: Disk): Promise<boolean> {
    const processes = [...this.cluster.services, ...this.cluster.tills];
    this.blackout = Promise.all(this.strikes).then(async () => {
      const killed = Promise.all(processes.map((each) => each.kill()));
      await this.janitor.whileDown(() => killed.then(disk.cutPower));
      await Promise.all(processes.map((each) => each.revive()));
    });
    return this.blackout.then(() => true);
  }

  /** One target suffers one fault at a time, but the targets' faults overlap. */
  private async inject(target: string, choices: () => Fault[], pauseMs: number): Promise<void> {
    const random = this.random.fork(target);
    while (await this.pause(random.between(pauseMs >> 1, pauseMs))) {
      const weighted = choices().flatMap((fault) => Array<Fault>(fault.weight).fill(fault));
      if (weighted.length === 0) return;
      const { name, strike } = random.pick(weighted);
      await this.blackout;
      const striking = strike(random);
      this.strikes.add(striking);
      if (await striking) this.faults.set(name, (this.faults.get(name) ?? 0) + 1);
      this.strikes.delete(striking);
    }
  }

  /** Rushes that may sell out take turns with mixed trade. At times one service gets it all, and believes itself alone. */
  private async changeSeasons(random: Random): Promise<void> {
    const { shop, cluster } = this;
    const rush = rushOf(cluster);
    const lengthMs = (): number => random.between(700, 2000) * (shop.rush ? rush.stretch : 1);
    for (let season = 1, triesBefore = 0; await this.pause(lengthMs()); season++) {
      shop.rush = !shop.rush;
      this.favourite = random.percent(rush.oneServicePercent) ? random.pick(cluster.services) : undefined;
      if (cluster.redis) for (const service of cluster.services) void service.noteCacheSales();
      // A rush's stock follows the pace of the trade, so that some sell out on any machine.
      const pace = shop.caller.history.tries.length - triesBefore;
      triesBefore += pace;
      const onHand = shop.rush ? rush.units + pace * random.between(1, 4) : 10;
      const count: Command = {
        type: 'count',
        id: `season-${season}`,
        lines: HOT.map((place) => ({ ...place, onHand })),
      };
      // An item with safety stock stays out of the cache tier.
      const lines = HOT.map((place) => ({
        ...place,
        floor: shop.rush && random.percent(85) ? 0 : random.between(-2, 2),
      }));
      const commands: Command[] = [{ type: 'configure', id: count.id, lines }, count];
      await Promise.all(this.urls().map((url) => shop.caller.send(url, commands)));
    }
  }

  /** False once the storm is over. */
  private pause(ms: number): Promise<boolean> {
    return sleep(ms, true, { signal: this.ended.signal }).catch(() => false);
  }
}

export async function runStorm(setup: Setup, root: string, random: Random, durationMs: number): Promise<Verdict> {
  const cluster = await startCluster(setup, root, { services: SERVICES, tills: 1 });
  const storm = new Storm(cluster, random);
  await storm.rage(durationMs).catch((error: unknown) => {
    const troubles = [...cluster.services, ...cluster.tills].flatMap((service) => service.troubles);
    throw new Error(['The run could not go on', ...troubles].join('\n'), { cause: error });
  });
  const { history } = storm.shop.caller;
  const violations = await judge(cluster, history, storm.followers, storm.janitor);
  const cacheSales = cluster.services.reduce((sum, service) => sum + service.cacheSales, 0);
  return { history, faults: storm.faults, cacheSales, violations };
}
