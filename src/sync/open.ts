import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '../db/database.js';
import { DatabaseError, messageOf } from '../db/failure.js';
import { Applier } from './apply/applier.js';
import { workOf } from './apply/direct.js';
import { applyFile } from './apply/file.js';
import { retryParked } from './apply/retry.js';
import type { Publisher } from './capture.js';
import type { SyncConfig } from './config.js';
import { type Persist, persisting } from './persist.js';
import { planOf } from './plan.js';
import { Progress, type SyncLog } from './progress.js';
import { withSource } from './source/open.js';
import { stampedSinceMs } from './store/notes.js';
import { countParked, discard, listParked, type Parked, totalParked } from './store/parked.js';
import { readState, requireShape } from './store/state.js';
import { prepareStore, type Store, storeOf } from './store/store.js';
import type { Summary, Sync, SyncOptions } from './sync.js';
import { TargetTable } from './target/table.js';
import { setUpTimes, warnOfZone } from './target/times.js';
import type { Verdict } from './verify/verify.js';

/** How long an outage is waited out, by work that goes on and by work that somebody waits for. */
const SERVICE_PATIENCE_MS = 15 * 60_000;
const COMMAND_PATIENCE_MS = 60_000;
const REPORT_MS = 10_000;
const RETRY_MS = 30_000;

const warnings: SyncLog = {
  info: () => {},
  warn: (fields, message) => console.warn(`lastunit sync: ${message}`, fields),
};

interface Service {
  applier: Applier;
  persist: Persist;
  signal: AbortSignal;
}

type Task = (service: Service) => Promise<void>;

class OpenSync implements Sync {
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  private readonly persist: Persist;

  constructor(
    private readonly store: Store,
    private readonly progress: Progress,
    private readonly retryMs: number,
  ) {
    this.persist = persisting(COMMAND_PATIENCE_MS, progress.log, this.closing.signal);
  }

  run({ signal }: { signal?: AbortSignal } = {}): Promise<void> {
    const { plan } = this.store;
    const direct: Task = (service) =>
      this.captureTo({ publish: (events) => service.applier.submit(workOf(plan, events)) }, service).finally(() =>
        service.applier.finish(),
      );
    return this.serve(signal, [...(plan.config.kafka ? [this.publishing, this.consuming] : [direct]), this.retrying]);
  }

  capture({ signal }: { signal?: AbortSignal } = {}): Promise<void> {
    return this.serve(signal, [this.publishing]);
  }

  apply({ signal }: { signal?: AbortSignal } = {}): Promise<void> {
    return this.serve(signal, [this.consuming, this.retrying]);
  }

  applyFile(path: string): Promise<Summary> {
    return this.once((applier) => applyFile(applier, path));
  }

  retry(): Promise<Summary> {
    return this.once(retryParked);
  }

  async verify({ repair = false }: { repair?: boolean } = {}): Promise<Verdict> {
    const { verify } = await import('./verify/verify.js');
    return verify(this.store, repair, this.progress, this.persist);
  }

  async parked({ limit = 100 }: { limit?: number } = {}): Promise<{ items: Parked[]; total: number }> {
    return { items: await listParked(this.store, limit), total: await totalParked(this.store) };
  }

  discard(id: string): Promise<boolean> {
    return discard(this.store, id);
  }

  async dropSlot(): Promise<string | undefined> {
    return withSource(this.store, this.progress, (source) => source.dropSlot());
  }

  async metrics(): Promise<string> {
    // While the target is away, the lag matters most, so the last counts stand in.
    await Promise.race([this.countParked(), sleep(1000, undefined, { ref: false })]);
    return this.progress.metrics();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.running);
    await this.store.database.close();
  }

  private readonly publishing: Task = async (service) => {
    const { withPublisher } = await import('./kafka/publish.js');
    const options = { persist: service.persist, log: this.progress.log, checkMs: this.retryMs };
    await withPublisher(this.store, options, (publisher) => this.captureTo(publisher, service));
  };

  private readonly consuming: Task = async ({ applier, persist, signal }) => {
    const { consume } = await import('./kafka/consume.js');
    await persist((recovered) => consume(applier, this.progress, signal, recovered));
  };

  private readonly retrying: Task = async ({ applier, persist, signal }) => {
    for (;;) {
      await persist(() => retryParked(applier, signal));
      await sleep(this.retryMs, undefined, { signal });
    }
  };

  private readonly reporting: Task = async ({ signal }) => {
    for (;;) {
      await sleep(REPORT_MS, undefined, { signal });
      void this.countParked().then(() => this.progress.report());
    }
  };

  private async captureTo(publisher: Publisher, { persist, signal }: Service): Promise<void> {
    const { Capture } = await import('./capture.js');
    await new Capture(this.store, this.progress, publisher, signal).run(persist);
  }

  private async countParked(): Promise<void> {
    try {
      this.progress.parked = await countParked(this.store);
    } catch (error) {
      this.progress.log.warn({ error: messageOf(error) }, 'cannot count what is parked');
    }
  }

  private async once(work: (applier: Applier) => Promise<void>): Promise<Summary> {
    await work(new Applier(this.store, this.progress, this.persist));
    return { ...this.progress.totals, parked: await totalParked(this.store) };
  }

  /** Runs tasks side by side. The first that fails stops the others. */
  private async serve(given: AbortSignal | undefined, tasks: readonly Task[]): Promise<void> {
    const failed = new AbortController();
    const signal = AbortSignal.any([this.closing.signal, failed.signal, ...(given ? [given] : [])]);
    const persist = persisting(SERVICE_PATIENCE_MS, this.progress.log, signal);
    const service = { applier: new Applier(this.store, this.progress, persist), persist, signal };
    const all = readState(this.store, this.store.database).then((state) => {
      requireShape(this.store, state);
      const start = (task: Task): Promise<unknown> =>
        task(service).catch((error: unknown) => signal.aborted || failed.abort(error));
      return Promise.all([...tasks, this.reporting].map(start));
    });
    this.running.add(all);
    await all.finally(() => this.running.delete(all));
    failed.signal.throwIfAborted();
  }
}

/** Checks the config and the target, and creates the `lastunit_sync_` tables beside it. */
export async function openSync<Table extends string>(
  config: SyncConfig<Table>,
  options: SyncOptions = {},
): Promise<Sync> {
  const plan = planOf(config as SyncConfig);
  const progress = new Progress(config.target.table, options.log ?? warnings);
  const database = await openDatabase(config.target.url, {
    poolSize: 4,
    lockWaitMs: 5000,
    idleTransactionMs: 30_000,
    homeTable: 'lastunit_sync_states',
    onConnect: (connection, dialect) => setUpTimes(connection, dialect, config.target),
    onWarning: (message) => progress.log.warn({}, message),
  });
  try {
    const store = storeOf(database, plan);
    const { columns } = await TargetTable.describe(store);
    await warnOfZone(database, config.target, [...columns.values()], progress.log);
    await prepareStore(store);
    store.stampedSinceMs = await stampedSinceMs(store);
    return new OpenSync(store, progress, options.retryMs ?? RETRY_MS);
  } catch (error) {
    await database.close();
    throw error instanceof DatabaseError ? database.unavailable(error) : error;
  }
}
