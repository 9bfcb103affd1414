import { MEMORY_URL } from '../db/url.js';
import { openEngine } from '../engine/open.js';
import type { Stock, StockOptions } from '../engine/stock.js';
import { ManualClock } from '../engine/upkeep/manual-clock.js';
import { LastunitError } from '../rules/errors.js';
import { isObject } from '../rules/validate.js';

export interface TestStockOptions extends Pick<StockOptions, 'deadlineMs' | 'waitingMax' | 'eventDays' | 'logger'> {
  /** Where the clock starts: a `Date` or an ISO 8601 time. The default is the real time. */
  now?: Date | string;
}

export interface TestStock extends Stock {
  /** Moves the clock forward. When it resolves, the holds that fell due have expired, and their events can be read. */
  advance(seconds: number): Promise<void>;
  /** What the clock says. */
  now(): Date;
}

const OPTION_NAMES: (keyof TestStockOptions)[] = ['now', 'deadlineMs', 'waitingMax', 'eventDays', 'logger'];

/** Leaves room for the longest hold before the years get a fifth digit. */
const LATEST_MS = Date.UTC(9000, 0);

function startOf(options: TestStockOptions): number {
  if (!isObject(options as unknown)) {
    throw new LastunitError('invalid_config', 'openTestStock takes an object, such as { now }, or nothing');
  }
  const field = Object.keys(options).find((name) => !(OPTION_NAMES as string[]).includes(name));
  if (field !== undefined) {
    const message = `${field} is not an option of a test stock (known: ${OPTION_NAMES.join(', ')})`;
    throw new LastunitError('invalid_config', message, { field });
  }
  const { now = new Date() } = options;
  const startMs = now === null ? Number.NaN : new Date(now).getTime();
  if (startMs >= 0 && startMs <= LATEST_MS) return startMs;
  const message = 'now must be a Date or an ISO 8601 time, from the year 1970 to 9000';
  throw new LastunitError('invalid_config', message, { field: 'now' });
}

function refuseWithin(): never {
  const problem = 'A test stock is in memory, where no transaction of yours can reach it';
  throw new LastunitError('invalid_config', `${problem}. To test within, use openStock on a throw-away database`);
}

/** Opens the real engine on an empty SQLite database in memory, with a clock that moves only by `advance`. */
export async function openTestStock(options: TestStockOptions = {}): Promise<TestStock> {
  const clock = new ManualClock(startOf(options));
  const { now: _, ...stockOptions } = options;
  const stock = await openEngine({ ...stockOptions, url: MEMORY_URL }, { clock });
  return {
    ...stock,
    within: refuseWithin,
    now: () => new Date(clock.nowMs),
    async advance(seconds) {
      const toMs = typeof seconds === 'number' && seconds >= 0 ? clock.nowMs + Math.round(seconds * 1000) : Number.NaN;
      if (toMs <= LATEST_MS) return clock.moveTo(toMs);
      const message = 'seconds must be a number, 0 or more, that does not take the clock past the year 9000';
      throw new LastunitError('invalid_request', message, { field: 'seconds' });
    },
  };
}
