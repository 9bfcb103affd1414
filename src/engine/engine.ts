import { DatabaseError, failedWith } from '../db/failure.js';
import type { BatchRequest, CallOptions, StockCommands } from '../rules/api.js';
import { COMMAND_TYPES } from '../rules/commands/index.js';
import type { Command, Decision } from '../rules/decide.js';
import { LastunitError } from '../rules/errors.js';
import { parseCommand, splitBatchCommand } from '../rules/parse.js';
import type { EventsRequest } from '../rules/requests.js';
import type { BatchEntry, BatchResult, EventPage } from '../rules/results.js';
import { validate, validateBatch } from '../rules/validate.js';
import { readClock } from '../store/queries.js';
import { audit } from './audit/audit.js';
import type { Outcome } from './commit/strategy.js';
import { runWithin } from './commit/within.js';
import { closePools } from './connect.js';
import type { Context } from './context.js';
import { Feed } from './feed/feed.js';
import { prune } from './prune/prune.js';
import { ABORTED, checkOptions, watch } from './queue/deadline.js';
import { closedError, Intake } from './queue/intake.js';
import { Reader } from './read/reader.js';
import type { Replicas } from './read/replicas.js';
import { repair } from './repair/repair.js';
import type { Stock } from './stock.js';
import { forgetOwner } from './upkeep/erasure.js';
import { catchUp, type ManualClock } from './upkeep/manual-clock.js';
import { holdSweeper, journalFolder } from './upkeep/tasks.js';

type Run = (request: unknown, options?: CallOptions) => Promise<Decision>;

function commandsOf(runner: (parse: (request: unknown) => Command) => Run): StockCommands {
  const methods = COMMAND_TYPES.map((type) => [type, runner((request) => parseCommand(type, request))]);
  return Object.fromEntries(methods);
}

function entryOf(outcome: Outcome): BatchEntry {
  if (!(outcome instanceof LastunitError)) return outcome;
  const { code, message, field } = outcome;
  return field === undefined ? { ok: false, code, message } : { ok: false, code, message, field };
}

async function batch(intake: Intake, request: BatchRequest, options?: CallOptions): Promise<BatchResult> {
  const parsed = Array.from(validateBatch(request), (input): Command | LastunitError => {
    try {
      return parseCommand(...splitBatchCommand(input));
    } catch (error) {
      if (error instanceof LastunitError) return error;
      throw error;
    }
  });
  const outcomes = await intake.many(
    parsed.filter((entry): entry is Command => !(entry instanceof LastunitError)),
    options,
  );
  let next = 0;
  return {
    results: parsed.map((entry) => entryOf(entry instanceof LastunitError ? entry : (outcomes[next++] as Outcome))),
  };
}

/** Puts the parts together as the object that users hold, and starts the work in the background. */
export function startEngine(
  context: Context,
  replicas: Replicas,
  waitingMax: number,
  eventDays?: number,
  clock?: ManualClock,
): Stock {
  const { pools, store, cache, totals, health } = context;
  const intake = new Intake(context, waitingMax);
  const reader = new Reader(context, intake, replicas);
  const feed = new Feed(context, eventDays);
  const upkeep = [holdSweeper(context, intake), ...(store.flavor.oneWriter ? [] : [journalFolder(context, intake)])];
  for (const task of [...upkeep, feed]) void task.start();
  const underWay = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;
  if (clock) clock.onMove = () => tracked(() => catchUp(context, intake, clock.nowMs, eventDays));

  /** For work that does not pass the intake: `close` waits for it, and a database's error gets a code. */
  async function tracked<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    if (closing) throw closedError();
    if (underWay.size >= waitingMax) throw new LastunitError('overloaded', `${waitingMax} reads are waiting`);
    const running = work();
    underWay.add(running);
    try {
      return await running;
    } catch (error) {
      throw error instanceof DatabaseError ? pools.main.errorFor(error) : error;
    } finally {
      underWay.delete(running);
    }
  }

  function read<Answer>(work: () => Promise<Answer>, options: CallOptions = {}): Promise<Answer> {
    return new Promise((resolve, reject) => {
      checkOptions(options);
      const { deadlineMs = context.deadlineMs, signal } = options;
      const giveUp = (why: string): void => reject(new LastunitError('unavailable', why, { cause: signal?.reason }));
      if (signal?.aborted) return giveUp(ABORTED);
      // The first failure may be only a connection that died while it was idle.
      tracked(() =>
        work().catch((error: unknown) => (failedWith(error, 'connection') ? work() : Promise.reject(error))),
      )
        .finally(watch({ deadlineMs, signal }, giveUp))
        .then(resolve, reject);
    });
  }

  async function events(request: EventsRequest = {}, options: CallOptions = {}): Promise<EventPage> {
    const { waitMs = 0, ...page } = validate('events', request);
    checkOptions(options);
    const { deadlineMs = context.deadlineMs, signal } = options;
    const untilMs = performance.now() + waitMs;
    return read(() => feed.reader.read(page, untilMs, signal), { deadlineMs: deadlineMs + waitMs, signal });
  }

  async function ping(): Promise<void> {
    // A write would wait for SQLite's one lock, and its file was found writable when it was opened.
    await (store.flavor.oneWriter ? readClock(pools.reads, store) : pools.reads.checkWritable(store.tables.outbox.id));
    health.check();
  }

  async function close(): Promise<void> {
    const stopped = [...upkeep, feed].map((task) => task.stop());
    await Promise.all([intake.close(underWay), ...stopped]);
    await replicas.close();
    cache?.close();
    await closePools(pools);
  }

  return {
    ...commandsOf((parse) => (request, options) => intake.one(parse, request, options)),
    batch: (request, options) => batch(intake, request, options),
    get: (request, options) => read(() => reader.get(request, options), options),
    getMany: (request, options) => read(() => reader.getMany(request, options), options),
    total: (request, options) => read(() => reader.total(request, options), options),
    list: (request = {}, options = undefined) => read(() => reader.list(request, options), options),
    history: (request, options) => read(() => reader.history(request, options), options),
    getDeduction: (request, options) => read(() => reader.getDeduction(request, options), options),
    listDeductions: (request = {}, options = undefined) => read(() => reader.listDeductions(request, options), options),
    forgetOwner: (request, options) => tracked(() => forgetOwner(context, intake, request, options)),
    check: (request, options) => read(() => reader.check(request, options), options),
    events,
    follow: (options, handler) => feed.follow(options, handler),
    ping: (options) => read(ping, options),
    audit: ((options?: { repair?: boolean }) =>
      tracked(() => (options?.repair === true ? repair : audit)(context))) as Stock['audit'],
    prune: (request) => tracked(() => prune(context, request, () => closing !== undefined)),
    within: (connection) =>
      commandsOf((parse) => async (request) => {
        const command = parse(request);
        return tracked(() => pools.main.within(connection, (borrowed) => runWithin(context, borrowed, command)));
      }),
    stats: () => ({
      waiting: intake.waiting,
      blockedItems: intake.scheduler.blockedItems,
      replicasHealthy: replicas.healthy.length,
      upkeepFailures: health.failures,
      ...totals,
    }),
    close() {
      closing ??= close();
      return closing;
    },
  };
}
