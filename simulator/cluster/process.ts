import { Database } from '../../dist/db/database.js';
import { commitIds } from '../../dist/engine/commit/commit-id.js';
import type { Context } from '../../dist/engine/context.js';
import { startEngine } from '../../dist/engine/engine.js';
import { Replicas } from '../../dist/engine/read/replicas.js';
import { Verifier } from '../../dist/engine/repair/verifier.js';
import type { Logger, Stock } from '../../dist/engine/stock.js';
import { Health } from '../../dist/engine/upkeep/health.js';
import { LastunitError } from '../../dist/rules/errors.js';
import { store as plainStore } from '../database/flavor.js';
import type { Host, Link, Network } from '../database/network.js';
import type { World } from '../world/world.js';

export interface Settings {
  deadlineMs: number;
  waitingMax: number;
}

const NO_ANSWER = new LastunitError('outcome_unknown', 'The process died');

/** The real engine, on the simulated network. Its pools are those that `openPools` gives a database server. */
function open(host: Host, network: Network, { deadlineMs, waitingMax }: Settings): Stock {
  const { world } = network.server;
  // There are too few items for any batch to be sent in stages, so some processes send nearly all that way.
  const stagedItemsMin = world.random.chance(0.3) ? 1 : undefined;
  const store = { ...plainStore, flavor: { ...plainStore.flavor, stagedItemsMin } };
  const pool = (poolSize: number, lockWaitMs = store.flavor.lockWaitMs): Database =>
    new Database(network.driverFor(host), 'postgres://simulated/stock', {
      poolSize,
      lockWaitMs,
      idleTransactionMs: 10_000,
      replyWaitMs: 20_000,
    });
  const log = (fields: object, message: string): void => {
    world.tally.paths.add(`logged: ${message}`);
    world.note(host.name, message, () => fields);
    if ('reason' in fields && String(fields.reason).includes('Teach')) world.fail('simulator', String(fields.reason));
  };
  const logger: Logger = { info: log, warn: log, error: log };
  const pools = { main: pool(1), side: pool(8), reads: pool(8, 5000) };
  const context: Context = {
    store,
    pools,
    cache: undefined,
    logger,
    health: new Health(pools.main, logger),
    verifier: new Verifier(store),
    upkeepWrites: 0,
    deadlineMs,
    nextCommitId: commitIds(),
    totals: { transactions: 0, commands: 0, retries: 0, holdsReleased: 0, cacheDeductions: 0, cacheShortfall: 0 },
    epochsSeen: false,
  };
  return startEngine(context, new Replicas(context, [], 5000), waitingMax);
}

/** One run of a program that has the stock open. */
export class Process implements Host {
  crashed = false;
  frozenUntilMs = 0;
  readonly links = new Set<Link>();
  private readonly world: World;
  private readonly callers = new Set<(error: Error) => void>();
  private stock: Stock | undefined;

  constructor(
    readonly name: string,
    private readonly network: Network,
    private readonly settings: Settings,
  ) {
    this.world = network.server.world;
    void this.call(async () => {}).catch(() => {});
  }

  /** Runs `work` inside the process, and goes on outside it. If the process dies first, the outcome is unknown. */
  call<Answer>(work: (stock: Stock) => Promise<Answer>): Promise<Answer> {
    if (this.crashed) return Promise.reject(NO_ANSWER);
    const { clock } = this.world;
    return new Promise((resolve, reject) => {
      this.callers.add(reject);
      const leave = (settle: () => void): void => {
        this.callers.delete(reject);
        clock.after(0, settle);
      };
      const enter = (): void => {
        this.stock ??= open(this, this.network, this.settings);
        work(this.stock).then(
          (answer) => leave(() => resolve(answer)),
          (error: unknown) => leave(() => reject(error)),
        );
      };
      clock.after(0, enter, this);
    });
  }

  /** When a whole machine dies, nobody tells the database, and only its time-out frees the locks. */
  crash(tellsDatabase: boolean): void {
    this.crashed = true;
    if (tellsDatabase) for (const link of this.links) link.abandon();
    for (const reject of this.callers) reject(NO_ANSWER);
  }
}
