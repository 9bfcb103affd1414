import { randomBytes } from 'node:crypto';
import { query } from '../db/connection.js';
import { type Database, openDatabase } from '../db/database.js';
import { DatabaseError } from '../db/failure.js';
import { sql } from '../db/sql.js';
import { SCHEMES, type Scheme } from './contenders/schemes.js';
import type { Interleaving, Report, SchemeResult } from './report/report.js';
import { interleave } from './scenarios/interleave.js';
import { rush, sellOuts } from './scenarios/load.js';
import { SCRIPTS } from './scenarios/scripts.js';
import { Scratch } from './track/scratch.js';
import { checkServers, clearRedis } from './track/servers.js';
import type { Track } from './track/track.js';
import { WorkerHandle } from './workers/worker-handle.js';

export interface RaceOptions extends Omit<Track, 'prefix'> {
  processes: number;
  /** In each process. */
  buyers: number;
  /** The length of each scheme's rush. */
  seconds: number;
  only?: readonly string[] | undefined;
  signal: AbortSignal;
  progress(message: string): void;
}

const NO_FIGURES = {
  oversold: null,
  lostUpdates: null,
  retries: null,
  perSecond: null,
  p99Ms: null,
  orders: null,
  gaveUp: null,
  cachedOrders: null,
  sellOuts: null,
  lowestStock: null,
};

/** Runs the schemes in scratch tables, and removes those however it ends. Gives nothing if it was stopped. */
export async function race(options: RaceOptions): Promise<Report | undefined> {
  const { url, redis, zookeeper, processes, buyers, seconds, signal } = options;
  const track: Track = { url, redis, zookeeper, prefix: `lastunit_race_${randomBytes(4).toString('hex')}_` };
  const startedAt = new Date().toISOString();
  const database = await openDatabase(url, { poolSize: 1 });
  try {
    const server = await serverOf(database);
    await checkServers(track);
    if (signal.aborted) return undefined;
    const scratch = new Scratch(database, track);
    const workers = Array.from({ length: processes }, () => new WorkerHandle());
    const stopWorkers = (): Promise<unknown> => Promise.all(workers.map((worker) => worker.stop()));
    signal.addEventListener('abort', stopWorkers);
    try {
      options.progress(`racing in the scratch tables ${track.prefix}*`);
      await scratch.create();
      const results = await new Heats(options, track, workers, scratch, database).run();
      return {
        database: database.label,
        server,
        startedAt,
        processes,
        buyers: processes * buyers,
        seconds,
        ...results,
      };
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    } finally {
      await stopWorkers();
      await Promise.all([scratch.drop(), clearRedis(track)]);
    }
  } finally {
    await database.close();
  }
}

async function serverOf(database: Database): Promise<string> {
  const { name } = database.dialect;
  const { rows } = await query<{ version: string }>(
    database,
    name === 'sqlite' ? sql`SELECT 'SQLite ' || sqlite_version() AS version` : sql`SELECT version() AS version`,
  ).catch((cause: unknown) => Promise.reject(cause instanceof DatabaseError ? database.unavailable(cause) : cause));
  const version = rows[0]?.version ?? '';
  const product = /MariaDB|PostgreSQL|SQLite/.exec(version)?.[0] ?? 'MySQL';
  return `${product} ${/\d[\d.]*/.exec(version)?.[0] ?? ''}`;
}

/** The schemes, one after another, so that each has the database to itself. */
class Heats {
  private readonly interleavings: Interleaving[] = [];

  constructor(
    private readonly options: RaceOptions,
    private readonly track: Track,
    private readonly workers: WorkerHandle[],
    private readonly scratch: Scratch,
    private readonly database: Database,
  ) {}

  async run(): Promise<Pick<Report, 'schemes' | 'baselines' | 'interleavings'>> {
    const schemes: SchemeResult[] = [];
    for (const scheme of SCHEMES) {
      const { name, how, safe } = scheme;
      const reason = this.reasonToSkip(scheme);
      schemes.push(reason ? { name, how, safe, ran: false, reason, ...NO_FIGURES } : await this.heat(scheme));
    }
    const baselines = {
      insertsPerSecond: await this.baseline('insert-only'),
      hotRowUpdatesPerSecond: await this.baseline('hot-row'),
    };
    return { schemes, baselines, interleavings: this.interleavings };
  }

  private reasonToSkip({ name, needs, engine }: Scheme): string | undefined {
    if (this.options.only?.includes(name) === false) return 'left out by --only';
    if (engine?.cache && this.database.dialect.name === 'sqlite') return 'needs MySQL or PostgreSQL';
    return needs && !this.track[needs] ? `needs --${needs}` : undefined;
  }

  private async heat(scheme: Scheme): Promise<SchemeResult> {
    const { workers, scratch } = this;
    const { name, how, safe } = scheme;
    const shelf = scheme.engine ? await scratch.items() : scratch.coupons();
    try {
      return await this.whileOpen(name, async () => {
        const rushed = await rush(workers, shelf, this.options.seconds);
        const soldOut = await sellOuts(workers, shelf);
        for (const script of SCRIPTS.filter((script) => script.scheme === name)) {
          this.interleavings.push(await interleave(script, scheme, workers, scratch));
        }
        return { name, how, safe, ran: true, ...soldOut, ...rushed };
      });
    } finally {
      await shelf.close();
    }
  }

  private baseline(name: string): Promise<number> {
    return this.whileOpen(
      name,
      async () => (await rush(this.workers, this.scratch.coupons(), this.options.seconds)).perSecond,
    );
  }

  private async whileOpen<Outcome>(name: string, work: () => Promise<Outcome>): Promise<Outcome> {
    this.options.signal.throwIfAborted();
    this.options.progress(`running ${name}`);
    await Promise.all(this.workers.map((worker) => worker.call('open', name, this.track, this.options.buyers)));
    const outcome = await work();
    await Promise.all(this.workers.map((worker) => worker.call('close')));
    return outcome;
  }
}
