import { LastunitError } from '../rules/errors.js';
import { isObject } from '../rules/validate.js';
import { flavors } from '../store/store.js';
import { TABLE_PREFIX, tablesOf } from '../store/tables.js';
import { commitIds } from './commit/commit-id.js';
import { closePools, openCache, openPools, openReplicas, prepare } from './connect.js';
import type { Context } from './context.js';
import { startEngine } from './engine.js';
import { Replicas } from './read/replicas.js';
import { Verifier } from './repair/verifier.js';
import type { Logger, Stock, StockOptions } from './stock.js';
import { Health } from './upkeep/health.js';
import type { ManualClock } from './upkeep/manual-clock.js';

/** Settings for lastunit's own tools and tests. */
export interface Tuning {
  /** Other tables than the real ones. It goes into SQL as it is. */
  tablePrefix?: string;
  /** An item enters the cache tier when several processes together sell it this often. At 0 every item does. */
  busyPerSecond?: number;
  clock?: ManualClock;
}

const isText = (value: unknown): boolean => typeof value === 'string';
const positive = [(value: unknown): boolean => typeof value === 'number' && value > 0, 'a number above 0'] as const;

const OPTIONS: Record<keyof StockOptions, readonly [fits: (value: unknown) => boolean, expected: string]> = {
  url: [isText, 'a URL'],
  replicas: [(value) => Array.isArray(value) && value.every(isText), 'a list of URLs'],
  replicaLagMsMax: positive,
  cache: [isText, 'a URL'],
  migrate: [(value) => typeof value === 'boolean', 'true or false'],
  deadlineMs: positive,
  waitingMax: positive,
  eventDays: positive,
  logger: [isObject, 'an object with info, warn and error'],
};

// A misspelt `url` would otherwise open the default database in silence.
function checkStockOptions(options: StockOptions): void {
  if (!isObject(options)) throw new LastunitError('invalid_config', 'openStock takes an object, such as { url }');
  for (const [field, value] of Object.entries(options)) {
    const [fits, expected] = Object.hasOwn(OPTIONS, field) ? OPTIONS[field as keyof StockOptions] : [];
    if (fits && (value === undefined || fits(value))) continue;
    const problem = fits ? `must be ${expected}` : `is not an option (known: ${Object.keys(OPTIONS).join(', ')})`;
    throw new LastunitError('invalid_config', `${field} ${problem}`, { field });
  }
}

const quietLogger: Logger = {
  info() {},
  warn() {},
  error: (fields, message) => process.emitWarning(message, { type: 'LastunitWarning', detail: JSON.stringify(fields) }),
};

export async function openEngine(options: StockOptions, tuning: Tuning = {}): Promise<Stock> {
  checkStockOptions(options);
  const { url = 'sqlite:lastunit.db', logger = quietLogger, deadlineMs = 30_000, waitingMax = 50_000 } = options;
  const { tablePrefix = TABLE_PREFIX, busyPerSecond = 50, clock } = tuning;
  const pools = await openPools(url, options.logger);
  try {
    const { dialect } = pools.main;
    const store = { dialect, flavor: flavors[dialect.name], tables: tablesOf(tablePrefix), clock };
    const replicaPools = await openReplicas(options.replicas ?? [], store);
    await prepare(url, pools, store, options.migrate ?? true, logger);
    const cache =
      options.cache === undefined ? undefined : await openCache(options.cache, store, logger, busyPerSecond);
    const totals = {
      transactions: 0,
      commands: 0,
      retries: 0,
      holdsReleased: 0,
      cacheDeductions: 0,
      cacheShortfall: 0,
    };
    const [health, nextCommitId] = [new Health(pools.main, logger), commitIds()];
    const context: Context = {
      store,
      pools,
      cache,
      logger,
      health,
      verifier: new Verifier(store),
      upkeepWrites: 0,
      deadlineMs,
      nextCommitId,
      totals,
      epochsSeen: false,
    };
    const replicas = new Replicas(context, replicaPools, options.replicaLagMsMax ?? 5000);
    await replicas.start();
    return startEngine(context, replicas, waitingMax, options.eventDays, clock);
  } catch (error) {
    await closePools(pools);
    throw error;
  }
}

/** Opens the stock in a database, and brings its tables up to date. */
export function openStock(options: StockOptions = {}): Promise<Stock> {
  return openEngine(options);
}
