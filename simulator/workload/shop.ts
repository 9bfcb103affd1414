import { Cluster } from '../cluster/cluster.js';
import { Faults } from '../cluster/faults.js';
import { CALM } from '../database/network.js';
import type { World } from '../world/world.js';
import { Callers, isDecided } from './callers.js';
import { Commands } from './commands.js';
import { Followers } from './followers.js';

/** Once the faults stop, this is long enough for every lock, lease and hold to run out. */
const RECOVERY_MS = 120_000;
const STORM_FAULTS_MAX = 40;

/** The cast of one round, and the steps that every kind of round takes. */
export class Shop {
  readonly cluster: Cluster;
  readonly callers: Callers;
  readonly commands: Commands;
  private readonly followers: Followers;
  private faults: Faults | undefined;
  private calm = false;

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
    for (let left = STORM_FAULTS_MAX; left > 0; left--) {
      await clock.sleep(random.delay(apartMs / 8, apartMs * 4));
      if (this.calm) return;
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
    [this.calm, network.rates] = [true, CALM];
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
