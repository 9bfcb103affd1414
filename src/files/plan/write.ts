import type { Stock } from '../../engine/stock.js';
import { LastunitError } from '../../rules/errors.js';
import type { ChangeResult, Refusal } from '../../rules/results.js';
import { refusalText } from '../refusal-text.js';
import type { ReadOptions } from '../table/read.js';
import type { Step } from './judge.js';
import type { Plan } from './plan.js';
import type { ImportReport, ImportStop } from './report.js';

export interface WriteOptions extends Pick<ReadOptions, 'onProgress' | 'signal'> {
  /** Kept with each movement. */
  reason?: string;
}

/** Writes what is left of a plan. Whatever stops it is told in the report, and it can be called again to go on. */
export async function writePlan(stock: Stock, plan: Plan, options: WriteOptions): Promise<ImportReport> {
  const { report, writes } = plan;
  report.dryRun = false;
  report.stopped = null;
  for (let write = writes[0]; write && !report.stopped; write = writes[0]) {
    report.stopped = await writePart(stock, plan, write.id, write.steps.unpack(), options);
    if (report.stopped) break;
    writes.shift();
    options.onProgress?.({ phase: 'write', done: report.applied, total: report.created + report.changed });
  }
  report.ok = report.refused === 0 && !report.stopped;
  return report;
}

async function writePart(
  stock: Stock,
  plan: Plan,
  id: string,
  steps: Step[],
  options: WriteOptions,
): Promise<ImportStop | null> {
  const { line, sku } = steps[0] as Step;
  const stop = (code: string, message: string): ImportStop => {
    const doubt = plan.isInDoubt && { unknownToLine: steps.at(-1)?.line, unknownRows: steps.length };
    return { code, message, refused: false, line, sku, ...doubt };
  };
  // The signal is heeded between commands only, so that an interruption leaves no outcome unknown.
  if (options.signal?.aborted) return stop('interrupted', 'The import was interrupted');
  let result: ChangeResult;
  try {
    result = await send(stock, plan, id, steps, options.reason ?? 'import');
  } catch (error) {
    const code = error instanceof LastunitError ? error.code : 'outcome_unknown';
    plan.isInDoubt ||= code === 'outcome_unknown';
    return stop(code, (error as Error).message);
  }
  const wasInDoubt = plan.isInDoubt;
  plan.isInDoubt = false;
  if (result.ok && (wasInDoubt || !result.replayed)) plan.report.applied += steps.length;
  // An earlier run under this id may have had other rows to change, which makes this one `id_reused`.
  else if (result.ok || (result.code === 'id_reused' && !plan.isNamedDelivery)) markReplayed(plan.report, steps);
  else return { code: result.code, ...explain(result, steps), refused: true, line, sku };
  return null;
}

function send(stock: Stock, plan: Plan, id: string, steps: Step[], reason: string): Promise<ChangeResult> {
  if (plan.report.add) {
    const lines = steps.map(({ sku, location, quantity }) => ({ sku, location, delta: quantity }));
    return stock.adjust({ id, lines, reason });
  }
  const lines = steps.map(({ sku, location, quantity, guard }) =>
    guard ? { sku, location, onHand: quantity, ...guard } : { sku, location, onHand: quantity },
  );
  return stock.count({ id, lines, reason, allowShort: plan.allowShort || undefined });
}

function markReplayed(report: ImportReport, steps: Step[]): void {
  for (const { before } of steps) report[before === null ? 'created' : 'changed']--;
  report.unchanged += steps.length;
  report.replayed += steps.length;
  report.changes = report.changes.filter(
    (change) => !steps.some(({ sku, location }) => sku === change.sku && location === change.location),
  );
}

function explain(refusal: Refusal, steps: Step[]): Pick<ImportStop, 'message' | 'refusedLine'> {
  if (refusal.code === 'id_reused') return { message: 'Another delivery has this id. Give this one its own' };
  const [item] = 'items' in refusal ? refusal.items : 'shortages' in refusal ? refusal.shortages : [];
  const step = steps.find(({ sku, location }) => sku === item?.sku && location === item.location);
  return { message: (step ? `Line ${step.line}: ` : '') + refusalText(refusal), refusedLine: step?.line };
}
