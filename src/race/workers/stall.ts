import type { Row } from '../../db/connection.js';
import { LastunitError } from '../../rules/errors.js';
import type { AfterRead, Contender, Outcome } from '../contenders/contender.js';
import { openContender } from '../contenders/open.js';
import { ORDER_UNITS } from '../report/report.js';
import type { Track } from '../track/track.js';

export interface Tally {
  accepted: number;
  /** Those accepted before the time was up. The rest were under way then. */
  inTime: number;
  retries: number;
  gaveUp: number;
  cachedOrders: number;
  latenciesMs: number[];
}

export type Job = { quantity: number } | { slot: string };

/** Where a scripted writer has got to: it has read the row and waits to write, or it has finished. */
export type Halt = { read: Row } | Outcome;

interface Actor {
  resume(): void;
  halt(halt: Halt | Promise<never>): void;
}

const POOL_SIZE_MAX = 16;

/** One worker process's share of the race. The parent calls these methods by message. */
export class Stall {
  private contender: Contender | undefined;
  private buyers = 0;
  private warning: string | undefined;
  private readonly actors = new Map<string, Actor>();

  async open(scheme: string, track: Track, buyers: number): Promise<void> {
    this.buyers = buyers;
    // A script needs a connection for each of its writers.
    const poolSize = Math.max(2, Math.min(buyers, POOL_SIZE_MAX));
    this.contender = await openContender(scheme, track, poolSize, (message) => {
      this.warning = message;
    });
  }

  /** Every buyer orders again as soon as it is answered, until it is refused or the time is up. */
  async sell(id: number, durationMs: number): Promise<Tally> {
    const tally: Tally = { accepted: 0, inTime: 0, retries: 0, gaveUp: 0, cachedOrders: 0, latenciesMs: [] };
    const cachedOrders = (): number => this.contender?.cachedOrders?.() ?? 0;
    const cachedBefore = cachedOrders();
    const endMs = performance.now() + durationMs;
    const shop = async (): Promise<void> => {
      for (let startMs = performance.now(); startMs < endMs && this.contender; startMs = performance.now()) {
        const outcome = await this.contender.buy(id, ORDER_UNITS).catch((error: unknown) => {
          if (!(error instanceof LastunitError && error.code === 'retries_exhausted')) throw error;
          tally.gaveUp++;
        });
        const nowMs = performance.now();
        tally.latenciesMs.push(nowMs - startMs);
        tally.retries += outcome?.retries ?? 0;
        if (!outcome?.accepted) return;
        tally.accepted++;
        if (nowMs <= endMs) tally.inTime++;
      }
    };
    await Promise.all(Array.from({ length: this.buyers }, shop));
    if (this.warning) throw new Error(`The race was stopped, as it would measure something else. ${this.warning}`);
    return { ...tally, cachedOrders: cachedOrders() - cachedBefore };
  }

  /** Starts a scripted writer, or lets it write, and runs it to its next halt. */
  advance(name: string, id: number, job: Job): Promise<Halt> {
    return new Promise((halt) => {
      const started = this.actors.get(name);
      if (started) {
        started.halt = halt;
        return started.resume();
      }
      const actor: Actor = { halt, resume: () => {} };
      this.actors.set(name, actor);
      const afterRead: AfterRead = (read) =>
        new Promise((resume) => {
          actor.resume = resume;
          actor.halt({ read });
          if (!this.contender) resume();
        });
      const { buy, append } = this.contender as Required<Contender>;
      ('slot' in job ? append(id, job.slot, afterRead) : buy(id, job.quantity, afterRead))
        .finally(() => this.actors.delete(name))
        .then(
          (outcome) => actor.halt(outcome),
          (error: unknown) => actor.halt(Promise.reject(error)),
        );
    });
  }

  async close(): Promise<void> {
    const { contender } = this;
    this.contender = undefined;
    for (const actor of this.actors.values()) actor.resume();
    await contender?.close();
  }
}
