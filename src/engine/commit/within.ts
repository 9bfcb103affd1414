import { type Borrowed, type Connection, query } from '../../db/connection.js';
import { DatabaseError, failedWith } from '../../db/failure.js';
import type { Command, Decision } from '../../rules/decide.js';
import { LastunitError } from '../../rules/errors.js';
import type { HoldSearch } from '../../rules/overdue.js';
import { loadJournals } from '../../store/journal.js';
import { loadWithin } from '../../store/load-within.js';
import { OVERDUE_PAGE_LINES, readDeductions, readOverdue } from '../../store/queries.js';
import { saveStatements } from '../../store/save.js';
import { storeWithin } from '../../store/save-within.js';
import type { Context } from '../context.js';
import { decideBatch, yieldingRefusals } from './decide-batch.js';
import { foldedUnit, reportShortfalls } from './folded.js';
import { lacksFootprint } from './speculation.js';
import { type CommitStrategy, type Entry, lockSetOf, type Transaction } from './strategy.js';
import { addWhereabouts } from './whereabouts.js';

/** Each start keeps its locks and takes more: of rows that it has learned of, or of overdue holds. */
const STARTS_MAX = 40;

/**
 * The way of the caller's own transaction. It only reads and locks until its one last write, so that the command is in
 * that transaction whole or not at all.
 */
class WithinStrategy implements CommitStrategy {
  /** Whether to make sure that the rows which the caller cannot see are really absent. See `loadWithin`. */
  thorough = false;
  /** Whether the caller's plain reads may miss what others have committed. */
  private oldSnapshot = true;

  constructor(private readonly context: Context) {}

  async begin(inside: Connection, entries: readonly Entry[]): Promise<Transaction> {
    const { context } = this;
    const { pools, store } = context;
    await this.findFootprints(inside, entries);
    const locks = lockSetOf(entries);
    const loaded = await loadWithin({ inside, outside: pools.reads }, store, locks, this.thorough);
    this.oldSnapshot = loaded.oldSnapshot;
    await context.verifier.screen(inside, loaded, locks, loaded.oldSnapshot ? pools.reads : undefined);
    if (loaded.oldSnapshot && store.flavor.frozenSnapshot && loaded.items.some(({ epoch }) => epoch !== null)) {
      throw new LastunitError(
        'transaction_aborted',
        'An item is being sold through the cache tier, and this isolation level cannot see those sales. ' +
          'Roll the transaction back, and run it at READ COMMITTED',
      );
    }
    // The items' locks keep their journals still, so a connection outside sees all of them.
    const journals = await loadJournals(loaded.oldSnapshot ? pools.reads : inside, store, loaded.items);
    const sure = this.thorough || !loaded.oldSnapshot;
    return {
      locks,
      unit: () => foldedUnit(loaded, journals),
      // A success inserts the rows that it took to be absent, and so has their primary keys check that.
      accepts: (_unit, decided) => sure || decided.every(([, outcome]) => 'ok' in outcome && outcome.ok),
      statements: (unit, _decided, commit) =>
        saveStatements(storeWithin(store), unit, commit, [...journals.values()].flat()),
      committed: (unit) => reportShortfalls(context, unit),
    };
  }

  async overdueHolds(inside: Connection, nowMs: number, search: HoldSearch, limit: number): Promise<string[]> {
    const { pools, store } = this.context;
    const views = this.oldSnapshot ? [inside, pools.reads] : [inside];
    const pages = await Promise.all(views.map((view) => readOverdue(view, store, { nowMs, search, limit })));
    return pages.flatMap(({ deductionIds }) => deductionIds);
  }

  /**
   * Every transaction locks items before their deduction, so a plain read must tell which they are. If the deduction has
   * been amended since the caller's snapshot, its locked row shows that, and the next start locks the rest.
   */
  private async findFootprints(inside: Connection, entries: readonly Entry[]): Promise<void> {
    const { pools, store } = this.context;
    for (const view of store.flavor.locksGaps ? [inside, pools.reads] : [inside]) {
      const unknown = entries.filter(lacksFootprint);
      const idOf = ({ command }: Entry): string => ('deductionId' in command ? command.deductionId : '');
      if (unknown.length === 0) return;
      const found = new Map((await readDeductions(view, store, unknown.map(idOf))).map((one) => [one.id, one]));
      for (const entry of unknown) entry.footprint = found.get(idOf(entry));
    }
  }
}

const durabilityChecked = new WeakSet<Context>();

/** Looks only once, since an application opens all its connections alike. */
async function checkDurability(context: Context, inside: Connection): Promise<void> {
  const { store, logger, pools } = context;
  if (!store.flavor.laxCaller || durabilityChecked.has(context)) return;
  const { rows } = await query(inside, store.flavor.laxCaller);
  durabilityChecked.add(context);
  for (const { warning } of rows) {
    const message = `A power cut can lose the commits of the connection that within was given. ${warning}`;
    logger.error({ database: pools.main.label }, message);
  }
}

/**
 * Runs one command in the caller's transaction. A deadlock is not retried: the server may have rolled the caller's own
 * writes back, and a second try would commit a deduction without its order.
 */
export async function runWithin(context: Context, connection: Borrowed, command: Command): Promise<Decision> {
  const strategy = new WithinStrategy(context);
  // Most sales have a new id and succeed, so they are spared the second look.
  strategy.thorough = command.type !== 'deduct';
  const own: Entry = { command, footprint: undefined };
  const expiries = new Map<string, Entry>();
  let refusedAtMs: number | undefined;
  for (let starts = 0; starts < STARTS_MAX; starts++, strategy.thorough = true) {
    const entries = [...expiries.values(), own];
    const transaction = await strategy.begin(connection, entries);
    await checkDurability(context, connection);
    const unit = transaction.unit();
    // One at a time, since a batch stops deciding at a size, and the caller's own command comes last.
    const outcomes = entries.map((entry) => decideBatch(unit, transaction.locks, [entry]));
    const decided = outcomes.at(-1);
    if (!decided || outcomes.includes(undefined) || !transaction.accepts(unit, decided)) continue;
    const outcome = decided[0]?.[1] as Decision | LastunitError;
    if (outcome instanceof LastunitError) throw outcome;

    // The caller has the item, so nobody else can release the overdue holds on it.
    const { entries: refused, search } = yieldingRefusals(unit, decided);
    // The items have been locked since the first refusal, so it is judged as of then. More holds may fall due for ever.
    refusedAtMs ??= unit.nowMs;
    const [known, limit] = [expiries.size, OVERDUE_PAGE_LINES * 2 ** starts];
    for (const deductionId of refused.length > 0
      ? await strategy.overdueHolds(connection, refusedAtMs, search, limit)
      : []) {
      if (!expiries.has(deductionId))
        expiries.set(deductionId, { command: { type: 'expire', deductionId }, footprint: undefined });
    }
    if (expiries.size > known) continue;

    await addWhereabouts(connection, context.store, decided);
    try {
      await connection.write((await transaction.statements(unit, decided, context.nextCommitId(unit.nowMs))) ?? []);
    } catch (error) {
      if (failedWith(error, 'duplicate')) context.verifier.doubt(transaction.locks);
      // Somebody else has stored one of the rows since they were read. A second look finds it.
      if (failedWith(error, 'duplicate') && starts < 3 && (await connection.rewind())) continue;
      throw error;
    }
    transaction.committed?.(unit);
    return outcome;
  }
  throw new DatabaseError('conflict', 'the rows that the command must lock kept changing');
}
