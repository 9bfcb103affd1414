import type { Database } from '../../db/database.js';
import { DatabaseError, failedWith, isContention, messageOf } from '../../db/failure.js';
import { LastunitError } from '../../rules/errors.js';
import type { Logger } from '../stock.js';

/** A fault that lasts is logged again this often. */
const LOG_EVERY_MS = 60_000;
/** A lock wait or a dead connection passes by itself, so it is logged only after this many runs in a row. */
const PASSING_FAILURES_MAX = 3;

/** Hears how background work ends, so that no failure is silent: each is counted and logged, and fails `ping`. */
export class Health {
  failures = 0;
  private readonly failing = new Map<string, { error: LastunitError; runs: number; lasting: boolean }>();
  private readonly loggedAtMs = new Map<string, number>();

  constructor(
    private readonly database: Database,
    private readonly logger: Logger,
  ) {}

  /** Wraps one task of background work. What it gives never throws. */
  watch(task: string, run: () => Promise<void>): () => Promise<void> {
    return () =>
      run().then(
        () => void this.failing.delete(task),
        (cause: unknown) => this.failed(task, cause),
      );
  }

  /** Throws why some background work keeps failing, if any does. */
  check(): void {
    for (const { error, lasting } of this.failing.values()) if (lasting) throw error;
  }

  /** Logs an error, but not again and again. */
  logOnce(message: string, { code, message: reason }: LastunitError): void {
    const nowMs = performance.now();
    if (nowMs - (this.loggedAtMs.get(message) ?? -Infinity) < LOG_EVERY_MS) return;
    this.loggedAtMs.set(message, nowMs);
    this.logger.error({ database: this.database.label, code, reason }, message);
  }

  private failed(task: string, cause: unknown): void {
    this.failures++;
    const error = cause instanceof LastunitError ? cause : this.database.errorFor(cause);
    const runs = (this.failing.get(task)?.runs ?? 0) + 1;
    const passing = cause instanceof DatabaseError && (isContention(cause) || failedWith(cause, 'connection'));
    // `ping` sees an outage for itself, and one damaged item must not take the other items' sales down.
    this.failing.set(task, { error, runs, lasting: !passing && error.code !== 'corrupt' });
    if (!passing) this.logOnce(`${task} failed`, error);
    else if (runs === PASSING_FAILURES_MAX) {
      this.logger.warn({ database: this.database.label, reason: messageOf(cause) }, `${task} is held up`);
    }
  }
}
