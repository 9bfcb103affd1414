import { readExtent } from '../../store/events.js';
import { flushStatements } from '../../store/heartbeat.js';
import type { Context } from '../context.js';
import { Sequencer } from './sequencer.js';

interface Look {
  done: Promise<void>;
  settle(outcome: Promise<void>): void;
  pauseMs: number;
}

/** Finds out where the feed ends. All the readers of a process share each look, so that their number costs nothing. */
export class Head {
  /** Readers may be given the events up to this number. */
  newest = 0;
  /** As of the last look, the events up to this number are gone. */
  dropped = 0;
  private readonly sequencer: Sequencer;
  private next: Look | undefined;
  private forReader = false;
  private running: Promise<unknown> | undefined;
  private endedAtMs = -Infinity;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly context: Context) {
    this.sequencer = new Sequencer(context.pools.reads, context.store);
  }

  get behind(): boolean {
    return this.sequencer.behind;
  }

  /** Numbers what was committed before this call, at most `pauseMs` after the last look has ended. */
  look(pauseMs: number, forReader = true): Promise<void> {
    if (!this.next) {
      let settle: Look['settle'] = () => {};
      const done = new Promise<void>((resolve) => {
        settle = resolve;
      });
      this.next = { done, settle, pauseMs };
    }
    this.next.pauseMs = Math.min(this.next.pauseMs, pauseMs);
    this.forReader ||= forReader;
    const { done } = this.next;
    this.schedule();
    return done;
  }

  /** Resolves when no look is under way or due. */
  async idle(): Promise<void> {
    if (this.next) await this.look(0, false).catch(() => {});
    await this.running;
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (!this.next || this.running) return;
    const waitMs = this.endedAtMs + this.next.pauseMs - performance.now();
    if (waitMs > 0) this.timer = setTimeout(() => this.start(), waitMs);
    else this.start();
  }

  private start(): void {
    const run = this.run(this.forReader);
    this.next?.settle(run);
    [this.next, this.forReader] = [undefined, false];
    const ended = (): void => {
      [this.running, this.endedAtMs] = [undefined, performance.now()];
      this.schedule();
    };
    this.running = run.then(ended, ended);
  }

  private async run(forReader: boolean): Promise<void> {
    const { pools, store } = this.context;
    const { oneWriter, showsUnflushed } = store.flavor;
    if (!oneWriter) await this.sequencer.run();
    if (!forReader) return;
    const { numbered, dropped } = oneWriter ? await readExtent(pools.reads, store) : this.sequencer;
    // A rival's numbers may not be on disk yet, and after a crash other events could get them.
    if (showsUnflushed && numbered > Math.max(this.sequencer.committed, this.newest)) {
      await pools.reads.run(flushStatements(store));
    }
    [this.newest, this.dropped] = [numbered, dropped];
  }
}
