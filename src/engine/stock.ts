import type { CallOptions, StockApi, StockCommands } from '../rules/api.js';

import type { GetManyRequest } from '../rules/requests.js';
import type { DeductionWithReturns, Item, Movement } from '../rules/results.js';
import type { EventHandler, FollowOptions } from './feed/follow-options.js';

/** A pino logger fits. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export interface StockOptions {
  /** `postgres://...`, `mysql://...` or `sqlite:FILE`. The default is `sqlite:lastunit.db`. */
  url?: string;
  /** Read replicas, which answer `stale` reads. */
  replicas?: readonly string[];
  /** A replica that is further behind is left out. The default is 5,000. */
  replicaLagMsMax?: number;
  /** The URL of a Redis that lets many processes sell one item side by side. Losing it costs only speed. */
  cache?: string;
  /** `false` refuses a schema that is out of date, in place of migrating it. */
  migrate?: boolean;
  /** The deadline of a call that names none. The default is 30,000. */
  deadlineMs?: number;
  /** How many commands may wait. Past it, a call throws `overloaded`. The default is 50,000. */
  waitingMax?: number;
  /** How many days events are kept. It is stored, for the processes that leave it out. At first it is 7. */
  eventDays?: number;
  /** Hears of outages, replicas left out and the like. Without one, only errors are told, as process warnings. */
  logger?: Logger;
}

export interface AuditReport {
  ok: boolean;
  items: number;
  movements: number;
  deductions: number;
  /** The first differences found, up to 100. */
  problems: string[];
}

export interface RepairReport extends AuditReport {
  /** Everything that the repair changed. The other fields are the audit after it. */
  changed: string[];
  /** What only a person can tell. */
  toCheck: string[];
}

export type ArchiveRecord =
  | ({ type: 'movement' } & Movement)
  | ({ type: 'deduction' } & DeductionWithReturns)
  | { type: 'change'; kind: string; id: string; reason: string | null; at: string };

export interface PruneRequest {
  /** A time in the future counts as now. */
  before: Date | string;
  /** Stores records durably. Their rows are removed only once it resolves. A record may come again in a later run. */
  archive?: (records: ArchiveRecord[]) => Promise<void>;
  /** Count, and change nothing. */
  dryRun?: boolean;
  /** Stops it between two transactions. */
  signal?: AbortSignal;
}

export interface PruneReport {
  ok: true;
  before: string;
  dryRun: boolean;
  movements: number;
  /** Adjustments, counts, configurations and repairs' corrections. */
  changes: number;
  deductions: number;
}

/** Totals are of this process, since it opened the stock. */
export interface StockStats {
  /** Commands accepted and not yet answered. */
  waiting: number;
  transactions: number;
  /** Commands that those transactions carried. */
  commands: number;
  retries: number;
  /** Items that are locked from outside, whose commands wait in lanes of their own. */
  blockedItems: number;
  holdsReleased: number;
  /** Deductions that went through the cache tier. */
  cacheDeductions: number;
  /** Units that the cache tier sold beyond the stock. Anything but 0 is an alarm. */
  cacheShortfall: number;
  replicasHealthy: number;
  /** Runs of background work, such as releasing overdue holds, that failed. */
  upkeepFailures: number;
}

export interface Stock extends StockApi {
  /** Gives `handler` every event in order, at least once, until the signal aborts or the stock is closed. */
  follow(options: FollowOptions, handler: EventHandler): Promise<void>;
  /** Exact reads of up to 5,000 items, in the order asked. */
  getMany(request: GetManyRequest, options?: CallOptions): Promise<(Item | undefined)[]>;
  /**
   * Commands that commit or roll back with the caller's own open transaction. It may be that of Prisma, Drizzle,
   * Kysely, Knex, TypeORM or Sequelize, of a `pg`, `mysql2` or `@photostructure/sqlite` connection, or an `Executor`.
   */
  within(connection: object): StockCommands<never>;
  /** Rebuilds every balance from the ledger and the deductions, in one snapshot. */
  audit(options?: { repair?: false }): Promise<AuditReport>;
  /** First makes damaged items usable again, by recorded corrections. Sales may go on. */
  audit(options: { repair: true }): Promise<RepairReport>;
  /** Removes old history, in small transactions. A pruned id can deduct again. */
  prune(request: PruneRequest): Promise<PruneReport>;
  /** Resolves if the database answers and takes writes, and background work is not failing. Throws the cause if not. */
  ping(options?: CallOptions): Promise<void>;
  stats(): StockStats;
}
