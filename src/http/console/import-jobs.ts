import { randomUUID } from 'node:crypto';
import type { Stock } from '../../engine/stock.js';
import type { Plan } from '../../files/plan/plan.js';
import { writePlan } from '../../files/plan/write.js';
import { LastunitError } from '../../rules/errors.js';
import type { ImportStatus } from './answers.js';

const KEPT_MS = 60 * 60_000;
const JOBS_MAX = 100;
/** Commands of 5,000 rows each, over all the previews that wait. They take about 60 KB apiece. */
const WRITES_MAX = 1500;
/** A small import ends within this, so that its first answer already has the outcome. */
const ANSWER_WAIT_MS = 500;

interface Job {
  plan: Plan;
  reason: string;
  usedAtMs: number;
  writing?: Promise<unknown>;
}

/**
 * Keeps the plan behind each preview, so that applying it writes exactly what its user saw. The writing belongs
 * to the service and not to a request: closing the tab does not stop it, and asking again does not repeat it.
 */
export class ImportJobs {
  readonly #jobs = new Map<string, Job>();
  readonly #closing = new AbortController();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly stock: Stock) {}

  /** Previews and writes take turns, which bounds the memory. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  keep(plan: Plan, reason: string): string {
    let writes = [...this.#jobs.values()].reduce((sum, job) => sum + job.plan.writes.length, plan.writes.length);
    // Previews go before imports that have begun, whose outcome somebody may still ask for.
    const oldestFirst = [...this.#jobs].sort(
      ([, a], [, b]) => Number(b.plan.report.dryRun) - Number(a.plan.report.dryRun),
    );
    for (const [id, job] of oldestFirst) {
      const mustGo = this.#jobs.size >= JOBS_MAX || writes > WRITES_MAX || isStale(job);
      if (job.writing || !mustGo) continue;
      this.#jobs.delete(id);
      writes -= job.plan.writes.length;
    }
    const id = randomUUID();
    this.#jobs.set(id, { plan, reason, usedAtMs: Date.now() });
    return id;
  }

  /** Starts writing a plan unless that has begun, and says how far it is. One that has stopped goes on only if `resume`. */
  async apply(id: string, resume: boolean): Promise<ImportStatus> {
    const job = this.#jobs.get(id);
    if (!job || (job.plan.report.dryRun && !job.writing && isStale(job))) {
      throw new LastunitError('not_found', 'This service no longer has that preview. Send the file again');
    }
    const { plan, reason } = job;
    job.usedAtMs = Date.now();
    if (!job.writing && (plan.report.dryRun || (resume && plan.report.stopped))) {
      const write = (): Promise<unknown> => writePlan(this.stock, plan, { reason, signal: this.#closing.signal });
      job.writing = this.inTurn(write).finally(() => {
        job.writing = undefined;
      });
    }
    await Promise.race([job.writing, new Promise((resolve) => setTimeout(resolve, ANSWER_WAIT_MS).unref())]);
    return { isWriting: job.writing !== undefined, report: plan.report };
  }

  /** Stops between two commands, so that no outcome is left unknown. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#turn;
  }
}

const isStale = ({ usedAtMs }: Job): boolean => Date.now() - usedAtMs > KEPT_MS;
