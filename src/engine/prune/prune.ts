import { LastunitError } from '../../rules/errors.js';
import { LockSet } from '../../rules/lock-set.js';
import { invalid, isObject } from '../../rules/validate.js';
import { timeOf } from '../../rules/views.js';
import { readClock } from '../../store/queries.js';
import type { Context } from '../context.js';
import type { PruneReport, PruneRequest } from '../stock.js';
import { pruneChanges } from './changes.js';
import { pruneDeductions } from './deductions.js';
import { pruneLookups } from './lookups.js';
import { pruneMovements } from './movements.js';
import { PruneRun } from './run.js';

const FIELDS = ['before', 'archive', 'dryRun', 'signal'];
/** Without a zone, the same text would prune more on one machine than on another. */
const ISO_TIME = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

/** Gives `before` in milliseconds. A misspelt `dryRun` or `archive` must not go unnoticed. */
function checked(request: PruneRequest): number {
  if (!isObject(request)) throw invalid('', 'must be an object, such as { before }');
  const { before, archive, dryRun = false, signal } = request;
  const stray = Object.keys(request).find((field) => !FIELDS.includes(field));
  if (stray !== undefined) throw invalid(stray, `is not a known field (known: ${FIELDS.join(', ')})`);
  if (archive !== undefined && typeof archive !== 'function')
    throw invalid('archive', 'must be a function that stores a list of records');
  if (typeof dryRun !== 'boolean') throw invalid('dryRun', 'must be true or false');
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'must be an AbortSignal');
  const isTime = before instanceof Date || (typeof before === 'string' && ISO_TIME.test(before));
  const beforeMs = isTime ? new Date(before).getTime() : Number.NaN;
  if (Number.isNaN(beforeMs)) throw invalid('before', 'must be a Date, or a time such as 2025-01-31T00:00:00Z');
  return beforeMs;
}

/**
 * Removes what is older than a horizon. The horizon is stored first, and from then on the audit compares nothing older
 * with the ledger. So the rows may go in any order, a few at a time, and a run that is killed leaves nothing to undo.
 */
export async function prune(context: Context, request: PruneRequest, isClosing: () => boolean): Promise<PruneReport> {
  const { pools, store } = context;
  const horizonMs = Math.max(0, Math.min(checked(request), await readClock(pools.reads, store)));
  const run = new PruneRun(context, horizonMs, request, () => {
    if (!request.signal?.aborted && !isClosing()) return;
    throw new LastunitError(
      'unavailable',
      'The pruning was stopped. What it removed stays removed, and another run does the rest',
    );
  });
  run.checkStop();
  if (!request.dryRun) {
    const horizon = store.flavor.claim(store.tables.changes, [['prune', String(horizonMs), '', null, horizonMs]]);
    await run.step(new LockSet(), (connection) => connection.run(horizon));
  }
  await pruneDeductions(run);
  if (!request.dryRun) await pruneLookups(run);
  await pruneMovements(run);
  // Last, since the movements' records in the archive have their reasons.
  await pruneChanges(run);
  return { ok: true, before: timeOf(horizonMs), dryRun: request.dryRun ?? false, ...run.removed };
}
