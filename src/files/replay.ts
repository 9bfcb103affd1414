import type { Stock } from '../engine/stock.js';
import type { Requests } from '../rules/api.js';
import { LastunitError } from '../rules/errors.js';
import { COMMAND_LINES_MAX } from '../rules/limits.js';
import type { DeductionResult } from '../rules/results.js';
import { SAMPLE_MAX } from './limits.js';
import type { SkippedRow, Warning } from './notes/tally.js';
import { warningsOf } from './notes/text.js';
import type { OrderLine, Orders } from './orders.js';
import { ItemFinder } from './plan/former-names.js';
import { refusalText } from './refusal-text.js';
import type { ItemName } from './table/entries.js';
import type { Reading, ReadOptions } from './table/read.js';

export interface ReplayOptions
  extends Pick<ReadOptions, 'onProgress' | 'signal'>,
    Pick<Requests['deduct'], 'from' | 'split'> {
  concurrency: number;
}

/** Counts are of orders. Unless it stopped, `accepted`, `refused` and `skipped` add up to `orders`. */
export interface ReplayReport extends Reading {
  orders: number;
  accepted: number;
  /** Of the accepted, those that had been taken before, and were not taken again. */
  replayed: number;
  refused: number;
  refusedBy: Record<string, number>;
  skipped: number;
  /** Rows left out for a blank id, SKU or quantity. */
  rowsSkipped: number;
  /** This list and the next hold the first 100 of their kind. */
  refusals: { line: number; id: string; code: string; message: string }[];
  skippedRows: SkippedRow[];
  warnings: Warning[];
  stopped: { code: string; message: string } | null;
}

const PASSING = ['outcome_unknown', 'overloaded', 'unavailable'];
const STALLS_MAX = 2;

const codeOf = (error: unknown): string => (error instanceof LastunitError ? error.code : 'outcome_unknown');

/** Renames the lines whose item exists only under the name that an earlier release read from such a cell. */
async function useFormerNames(
  stock: Pick<Stock, 'getMany'>,
  { sales, findings }: Orders,
  openLocation: string,
): Promise<void> {
  const names = new Map<string, ItemName & Pick<OrderLine, 'former'> & { line: number; uses: OrderLine[] }>();
  const placed = ({ sku, location }: ItemName): ItemName => ({ sku, location: location || openLocation });
  for (const { line, lines } of sales) {
    for (const use of lines.filter(({ former }) => former)) {
      const key = `${use.sku}\n${placed(use).location}`;
      const name = names.get(key) ?? { ...placed(use), former: placed(use.former ?? use), line, uses: [] };
      names.set(key, name);
      name.uses.push(use);
    }
  }
  const rows = [...names.values()];
  const finder = new ItemFinder(stock, findings, ({ sku, location }) => names.has(`${sku}\n${location}`));
  for (let at = 0; at < rows.length; at += COMMAND_LINES_MAX) await finder.find(rows.slice(at, at + COMMAND_LINES_MAX));
  for (const { sku, location, uses } of rows)
    for (const use of uses) Object.assign(use, { sku, location: use.location && location });
}

/** Sends each order as a deduction under its own id, which is all that a second run needs to take none twice. */
export async function replayOrders(
  stock: Pick<Stock, 'deduct' | 'getMany'>,
  orders: Orders,
  options: ReplayOptions,
): Promise<ReplayReport> {
  const { sales, others, reading, findings } = orders;
  const { skipped } = findings;
  const { from, split } = options;
  await useFormerNames(stock, orders, from?.[0] ?? '');
  const report: ReplayReport = {
    ...reading,
    orders: sales.length + others,
    accepted: 0,
    replayed: 0,
    refused: 0,
    refusedBy: {},
    skipped: others,
    rowsSkipped: skipped.count,
    refusals: [],
    skippedRows: skipped.sample,
    warnings: warningsOf(findings),
    stopped: null,
  };
  const answered = (): number => report.accepted + report.refused;
  // A busy database may answer some orders late. Only one that answers none, twice over, ends the replay.
  const deduct = async (order: Requests['deduct']): Promise<DeductionResult> => {
    let inDoubt: unknown;
    for (let stalls = 0; ; ) {
      const before = answered();
      try {
        return await stock.deduct(order);
      } catch (error) {
        if (codeOf(error) === 'outcome_unknown') inDoubt = error;
        stalls = answered() > before ? 0 : stalls + 1;
        const isOver = stalls === STALLS_MAX || report.stopped || options.signal?.aborted;
        if (isOver || !PASSING.includes(codeOf(error))) throw inDoubt ?? error;
      }
    }
  };
  const queue = sales.values();
  const send = async (): Promise<void> => {
    for (const { id, line, lines } of queue) {
      if (options.signal?.aborted) report.stopped ??= { code: 'interrupted', message: 'The replay was interrupted' };
      if (report.stopped) return;
      // Only a line that leaves its location out is filled from the list.
      const cart = lines.map(({ sku, location, quantity }) => ({ sku, location: location || undefined, quantity }));
      const result = await deduct({ id, lines: cart, from, split });
      if (result.ok) {
        report.accepted++;
        if (result.replayed) report.replayed++;
      } else {
        const { code } = result;
        report.refusedBy[code] = (report.refusedBy[code] ?? 0) + 1;
        if (report.refused++ < SAMPLE_MAX) report.refusals.push({ line, id, code, message: refusalText(result) });
      }
      options.onProgress?.({ phase: 'replay', done: answered(), total: sales.length });
    }
  };
  const stop = (error: Error): void => {
    const code = codeOf(error);
    if (!report.stopped || code === 'outcome_unknown') report.stopped = { code, message: error.message };
  };
  await Promise.all(Array.from({ length: options.concurrency }, () => send().catch(stop)));
  return report;
}
