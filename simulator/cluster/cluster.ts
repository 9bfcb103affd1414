import { Checker } from '../checker/checker.js';
import { Network } from '../database/network.js';
import { Server } from '../database/server.js';
import type { World } from '../world/world.js';
import { Process, type Settings } from './process.js';
import { witness } from './witness.js';

/** A database, the processes that share it, and the checker that watches them. */
export class Cluster {
  readonly server: Server;
  readonly network: Network;
  readonly checker: Checker;
  readonly processes: Process[] = [];
  onStarted: (process: Process) => void = () => {};
  onRestored: () => void = () => {};
  private started = 0;

  constructor(
    readonly world: World,
    size: number,
    private readonly settings: Settings,
  ) {
    this.server = new Server(world, world.random.delay(0.2, 8));
    this.network = new Network(this.server);
    this.checker = new Checker(this.server);
    witness(world, this.checker);
    for (let place = 0; place < size; place++) this.start(place);
  }

  /** Starts a process in a place, and gives the one that was there. */
  start(place: number): Process | undefined {
    const [earlier, process] = [this.processes[place], new Process(`p${++this.started}`, this.network, this.settings)];
    this.processes[place] = process;
    this.onStarted(process);
    return earlier;
  }

  /** The process in a place, or any. */
  at(place = this.world.random.whole(0, this.processes.length - 1)): Process {
    return this.processes[place] as Process;
  }
}
