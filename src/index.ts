export type { Executor } from './db/orm/executor.js';
export type { EventHandler, FollowOptions, FollowStatus } from './engine/feed/follow-options.js';
export { openStock } from './engine/open.js';
export type {
  ArchiveRecord,
  AuditReport,
  Logger,
  PruneReport,
  PruneRequest,
  RepairReport,
  Stock,
  StockOptions,
  StockStats,
} from './engine/stock.js';
export type * from './rules/api.js';
export { type ErrorCode, LastunitError } from './rules/errors.js';
export type * from './rules/requests.js';
export type * from './rules/results.js';
