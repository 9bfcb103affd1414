import { randomUUID } from 'node:crypto';
import type { Stock } from '../../engine/stock.js';
import type { Item } from '../../rules/results.js';
import type { Level } from '../levels/list.js';
import { type LevelOptions, type Levels, partsOf } from '../levels/read.js';
import { SAMPLE_MAX } from '../limits.js';
import { note } from '../notes/causes.js';
import { warningsOf } from '../notes/text.js';
import { deliveryIdOf, judgeDelivery, wasDelivered } from './delivery.js';
import { ItemFinder } from './former-names.js';
import { type CountOptions, judgeCounts, type PartVerdicts, refuse, type Step } from './judge.js';
import { Lookalikes } from './lookalikes.js';
import { Packed } from './packed.js';
import type { ImportReport, RefusedRow } from './report.js';

export interface PlanOptions extends LevelOptions, CountOptions {
  /** Names this import, in up to 100 characters. Sent again under the same id, it writes no row twice. */
  id?: string;
}

/** One command of an import. */
export interface Write {
  id: string;
  steps: Packed<Step>;
}

/** What an import will write. The report is brought up to date as it is written. */
export interface Plan {
  report: ImportReport;
  /** The commands that are still to be sent. */
  writes: Write[];
  /** Whether the first of them was sent without an answer. */
  isInDoubt: boolean;
  /** Whether the user chose the id of a delivery, which another file may have used. */
  isNamedDelivery: boolean;
  allowShort: boolean;
}

/** Compares a file's levels with the stock. It writes nothing, and each command checks its rows again. */
export async function planImport(stock: Stock, levels: Levels, options: PlanOptions): Promise<Plan> {
  const { findings, list } = levels;
  const report = emptyReport(levels, options);
  const importId = options.id ?? (options.add ? deliveryIdOf(levels) : `import-${randomUUID()}`);
  const finder = new ItemFinder(stock, findings, (item) => list.has(item));
  const lookalikes = new Lookalikes(list, findings);
  const writes: Write[] = [];
  const addRefusal = (row: RefusedRow): void => {
    findings.tell('refused', row.line, row.note);
    if (report.refused++ < SAMPLE_MAX) report.refusals.push(row);
  };

  const isFirstImport = (await stock.list({ limit: 1 })).items.length === 0;
  let [number, done] = [0, 0];
  for (const part of partsOf(levels)) {
    options.signal?.throwIfAborted();
    const partId = `${importId}-${++number}`;
    const items = isFirstImport ? part.map(() => undefined) : await finder.find(part);
    const { id = partId, verdicts } = await (options.add
      ? judgeDeliveries(stock, partId, part, items, options)
      : judgeCounts(stock, part, items, options));
    const steps: Step[] = [];
    for (const [index, verdict] of verdicts.entries()) {
      if (verdict === 'replayed') report.replayed++;
      if (typeof verdict === 'string') report.unchanged++;
      else if ('code' in verdict) addRefusal(verdict);
      else {
        const { line, sku, location, before, after } = verdict;
        steps.push(verdict);
        report[before === null ? 'created' : 'changed']++;
        if (before === null) lookalikes.add(part[index] as Level);
        if (report.changes.length < SAMPLE_MAX) report.changes.push({ line, sku, location, before, after });
      }
    }
    if (steps.length > 0) writes.push({ id, steps: new Packed(steps) });
    done += part.length;
    options.onProgress?.({ phase: 'check', done, total: report.rows });
  }

  for (const level of await lookalikes.check(stock, options.signal)) {
    report.created--;
    report.changes = report.changes.filter(({ line }) => line !== level.line);
    addRefusal(refuse(level, 'unknown_sku', note('renamed')));
  }
  report.warnings = warningsOf(findings);
  report.ok = report.refused === 0;
  const isNamedDelivery = report.add && options.id !== undefined;
  return {
    report,
    writes: report.ok ? writes : [],
    isInDoubt: false,
    isNamedDelivery,
    allowShort: options.allowShort ?? false,
  };
}

async function judgeDeliveries(
  stock: Stock,
  id: string,
  levels: Level[],
  items: (Item | undefined)[],
  options: PlanOptions,
): Promise<PartVerdicts> {
  // An id that the user chose may have been given to other rows, which only the write can tell.
  const isIn = options.id === undefined && (await wasDelivered(stock, id, levels, items));
  return { verdicts: levels.map((level, index) => (isIn ? 'replayed' : judgeDelivery(level, items[index]))) };
}

function emptyReport(
  { reading, findings, rows, order, committed }: Levels,
  { add = false }: PlanOptions,
): ImportReport {
  return {
    ok: true,
    dryRun: true,
    add,
    ...reading,
    order,
    rows: rows.length,
    created: 0,
    changed: 0,
    unchanged: 0,
    refused: 0,
    skipped: findings.skipped.count,
    replayed: 0,
    committed,
    applied: 0,
    changes: [],
    refusals: [],
    skippedRows: findings.skipped.sample.toSorted((a, b) => a.line - b.line),
    warnings: [],
    stopped: null,
  };
}
