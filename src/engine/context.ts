import type { CacheTier } from '../cache/tier.js';
import type { Database } from '../db/database.js';
import type { CommitId } from '../store/outbox.js';
import type { Store } from '../store/store.js';
import type { Verifier } from './repair/verifier.js';
import type { Logger, StockStats } from './stock.js';
import type { Health } from './upkeep/health.js';

/** Separate pools, so that neither waiting for a held item nor a crowd of reads can keep a batch from its connection. */
export interface Pools {
  main: Database;
  side: Database;
  reads: Database;
}

/** What the parts of one open stock share. */
export interface Context {
  store: Store;
  pools: Pools;
  cache: CacheTier | undefined;
  logger: Logger;
  health: Health;
  verifier: Verifier;
  /** Counts the transactions of pruning and repair, which change items behind the committer's back. */
  upkeepWrites: number;
  deadlineMs: number;
  nextCommitId(atMs: number): CommitId;
  totals: Omit<StockStats, 'waiting' | 'blockedItems' | 'replicasHealthy' | 'upkeepFailures'>;
  /** Some process has items in the cache tier. */
  epochsSeen: boolean;
}
