// The faults that befall a process or the database. Those of single requests are in database/network.ts.
import { Transaction } from '../database/storage.js';
import type { Cluster } from './cluster.js';

/** Takes a row's lock as another program would, whether or not the row exists. False if it is taken. */
export function lockFromOutside({ server, world }: Cluster, table: string, key: string, forMs: number): boolean {
  const outsider = new Transaction(server.storage);
  if (outsider.tryLock(table, key)) return false;
  world.fault(`${table}/${key.replace('\0', '@')}`, 'outside lock');
  world.clock.after(forMs, () => outsider.release());
  return true;
}

export class Faults {
  /** Processes that were told to stop, and have not yet. */
  closing = 0;
  private restore: (() => void) | undefined;

  constructor(
    private readonly cluster: Cluster,
    /** The longest that a fault lasts. */
    private readonly lastsMs: number,
    private readonly comingOrderId: () => string,
  ) {}

  readonly all: (() => void)[] = [
    () => this.crash(),
    () => this.stop(),
    () => this.freeze(),
    () => this.lockRow(),
    () => this.jumpClock(),
    () => this.restartDatabase(),
    () => this.backUpOrRestore(),
  ];

  private get lengthMs(): number {
    return this.cluster.world.random.delay(5, this.lastsMs);
  }

  private get anyPlace(): number {
    return this.cluster.world.random.whole(0, this.cluster.processes.length - 1);
  }

  private crash(): void {
    const { world } = this.cluster;
    const [process, silent] = [this.cluster.start(this.anyPlace), world.random.chance(0.1)];
    world.fault(process?.name ?? '', silent ? 'crash of a machine' : 'crash of a process');
    process?.crash(!silent);
  }

  private stop(): void {
    const process = this.cluster.start(this.anyPlace);
    this.cluster.world.fault(process?.name ?? '', 'close under load');
    this.closing++;
    void process?.call((stock) => stock.close()).then(() => this.closing--);
  }

  private freeze(): void {
    const [{ world }, process] = [this.cluster, this.cluster.at()];
    if (process.frozenUntilMs > world.clock.nowMs) return;
    world.fault(process.name, 'frozen process');
    process.frozenUntilMs = world.clock.nowMs + this.lengthMs;
  }

  private lockRow(): void {
    const { world, server } = this.cluster;
    const table = world.random.pick(['items', 'items', 'deductions', 'owners', 'feed']);
    const key =
      table === 'deductions' ? this.comingOrderId() : world.random.pick([...server.storage.committed(table).keys()]);
    if (key !== undefined) lockFromOutside(this.cluster, table, key, this.lengthMs);
  }

  private jumpClock(): void {
    const { world, server } = this.cluster;
    const forward = world.random.chance(0.6);
    world.fault('database', forward ? 'clock jumps forward' : 'clock jumps back');
    server.offsetMs += world.random.delay(5, 5000) * (forward ? 1 : -1);
  }

  private restartDatabase(): void {
    const { world, server } = this.cluster;
    world.fault('database', 'crash of the database');
    server.downUntilMs = world.clock.nowMs + this.lengthMs;
    for (const backend of server.backends) backend.end();
  }

  /** Idle connections may outlive a restore, so that a process goes on with what it remembers. */
  private backUpOrRestore(): void {
    const { world, server, checker } = this.cluster;
    if (!this.restore) {
      this.restore = checker.backUp();
      return;
    }
    world.fault('database', 'restore of a backup');
    const endsAll = world.random.chance(0.5);
    for (const backend of server.backends) if (endsAll || backend.busy || backend.transaction) backend.end();
    this.restore();
    this.restore = undefined;
    this.cluster.onRestored();
  }
}
