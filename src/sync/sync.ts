import type { SyncLog, Totals } from './progress.js';
import type { Parked } from './store/parked.js';
import type { Verdict } from './verify/verify.js';

export interface SyncOptions {
  /** Warnings go to the console by default. */
  log?: SyncLog;
  /** How often a running applier tries what is parked. 30,000 by default. */
  retryMs?: number;
}

/** What this handle has done since it was opened, and how much is parked now. */
export interface Summary extends Totals {
  parked: number;
}

/** `run`, `capture` and `apply` go on until their signal aborts, and then resolve. */
export interface Sync {
  /** Captures and applies: through Kafka if the config has it, and directly if not. */
  run(options?: { signal?: AbortSignal }): Promise<void>;
  capture(options?: { signal?: AbortSignal }): Promise<void>;
  apply(options?: { signal?: AbortSignal }): Promise<void>;
  /** Applies a file with one event on each line. */
  applyFile(path: string): Promise<Summary>;
  verify(options?: { repair?: boolean }): Promise<Verdict>;
  parked(options?: { limit?: number }): Promise<{ items: Parked[]; total: number }>;
  /** Tries everything that is parked once more. */
  retry(): Promise<Summary>;
  /** Gives up a parked event, and says whether there was one with this id. */
  discard(id: string): Promise<boolean>;
  /** Removes a PostgreSQL source's replication slot and publication. Gives the slot's name if there was one. */
  dropSlot(): Promise<string | undefined>;
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
  /** Stops whatever is running, and closes the connections. */
  close(): Promise<void>;
}
