import { Copy } from '../checker/copy.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Process } from '../cluster/process.js';

/** Every process follows the feed under one name, and they keep one copy. After a restore they start afresh. */
export class Followers {
  copy: Copy;
  private restores = 0;
  private stopping: [Process, AbortController][] = [];

  constructor(private readonly cluster: Cluster) {
    this.copy = new Copy(cluster.world, cluster.checker);
    for (const process of cluster.processes) this.follow(process);
    cluster.onStarted = (process) => this.follow(process);
    cluster.onRestored = () => this.startAfresh();
  }

  private startAfresh(): void {
    const { world, checker, processes } = this.cluster;
    for (const [process, stop] of this.stopping.splice(0)) void process.call(async () => stop.abort()).catch(() => {});
    this.copy = new Copy(world, checker);
    this.restores++;
    for (const process of processes) this.follow(process);
  }

  private follow(process: Process): void {
    const [{ world }, { copy }, stop] = [this.cluster, this, new AbortController()];
    this.stopping.push([process, stop]);
    const options = { name: `copy-${this.restores}`, signal: stop.signal, limit: world.random.pick([20, 1000]) };
    process
      .call((stock) =>
        stock.follow(options, (events) => {
          if (copy === this.copy) for (const event of events) copy.take(event);
        }),
      )
      .catch((error: unknown) => {
        if (!process.crashed && copy === this.copy) world.fail('feed', `A follower gave up: ${error}`);
      });
  }
}
