import { createHash } from 'node:crypto';
import type { Stock } from '../../engine/stock.js';
import { PAGE_ITEMS_MAX } from '../../rules/limits.js';
import type { Balance, Item } from '../../rules/results.js';
import type { Level } from '../levels/list.js';
import { causeOf, type Note, note } from '../notes/causes.js';
import { flagAdvice } from '../notes/text.js';
import type { Change, RefusedRow } from './report.js';

export interface CountOptions {
  /** Record a level that is below what is held. */
  allowShort?: boolean;
  /** Write each change as a difference from the level that was checked, for a plan that waits for approval. */
  keepSales?: boolean;
}

type Guard = { ifVersion: number } | { asOfVersion: number };

/** A change, and the line of a command that makes it. */
export interface Step extends Change {
  quantity: number;
  guard?: Guard;
}

export type Verdict = Step | RefusedRow | 'unchanged' | 'replayed';

export interface PartVerdicts {
  /** Set if the rows carry versions. It is made from the rows, so the database takes them once only. */
  id?: string;
  verdicts: Verdict[];
}

const READS_AT_ONCE = 8;

const onHandOf = ({ available, held }: Balance): number => available + held;

/** Works out what setting the levels of one part of a file would change. */
export async function judgeCounts(
  stock: Stock,
  levels: Level[],
  items: (Item | undefined)[],
  options: CountOptions,
): Promise<PartVerdicts> {
  const exported = levels.flatMap((level, index) =>
    level.version === undefined ? [] : [{ level, item: items[index] }],
  );
  const id = exported.length > 0 ? idOf(levels) : undefined;
  const isRestore = exported.every(({ level, item }) => !item || level.version === 0);
  // After a restore, the file's versions are another database's, and say nothing about this one's ledger.
  const witness = exported.find(({ level, item }) => item && level.quantity > 0 && level.version !== 0)?.level;
  const wasRestored = witness !== undefined && (await firstRefOf(stock, witness)) === id;

  const verdicts: Verdict[] = [];
  const queue = levels.entries();
  const work = async (): Promise<void> => {
    for (const [index, level] of queue) {
      const item = items[index];
      if (level.version === undefined) verdicts[index] = judgePlain(level, item, options);
      else if (wasRestored) verdicts[index] = 'unchanged';
      else if (item) verdicts[index] = await judgeExported(stock, level, level.version, item, options);
      else verdicts[index] = judgeAbsent(level, isRestore);
    }
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, work));

  const writesExported = levels.some(
    ({ version }, index) => version !== undefined && typeof verdicts[index] === 'object',
  );
  return { id: writesExported ? id : undefined, verdicts };
}

function idOf(levels: Level[]): string {
  const content = levels.map(({ sku, location, quantity, version }) => [sku, location, quantity, version]);
  return `import-${createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 32)}`;
}

async function firstRefOf(stock: Stock, { sku, location }: Level): Promise<string | undefined> {
  return (await stock.history({ sku, location, limit: 1 }))?.items[0]?.ref;
}

export function refuse({ line, sku, location }: Level, code: RefusedRow['code'], cause: Note): RefusedRow {
  return { line, sku, location, code, reason: causeOf(cause) + flagAdvice(cause), note: cause };
}

function judge(
  level: Level,
  item: Item | undefined,
  after: number,
  guard: Guard | undefined,
  { allowShort }: CountOptions,
): Verdict {
  if (after === item?.onHand) return 'unchanged';
  if (after < 0) return refuse(level, 'insufficient_stock', note('belowZero', after));
  // An item that already owes units may rise, even if it stays below what is held.
  if (item && after < item.held && after < item.onHand && !allowShort) {
    return refuse(level, 'insufficient_stock', note('belowHeld', after, item.held));
  }
  const { line, sku, location, quantity } = level;
  return { line, sku, location, before: item?.onHand ?? null, after, quantity, guard };
}

function judgePlain(level: Level, item: Item | undefined, options: CountOptions): Verdict {
  const guard = options.keepSales ? (item ? { asOfVersion: item.version } : { ifVersion: 0 }) : undefined;
  return judge(level, item, level.quantity, guard, options);
}

/** Items are never deleted, so one that is missing among others that are there has had its name changed in the file. */
function judgeAbsent(level: Level, isRestore: boolean): Verdict {
  if (isRestore || level.version === 0) return judge(level, undefined, level.quantity, { ifVersion: 0 }, {});
  return refuse(level, 'unknown_sku', note('renamed'));
}

async function judgeExported(
  stock: Stock,
  level: Level,
  version: number,
  item: Item,
  options: CountOptions,
): Promise<Verdict> {
  if (version > item.version) {
    if (level.quantity === item.onHand) return 'unchanged';
    return refuse(level, 'version_mismatch', note('foreignVersion', item.version, version));
  }
  const { onHandThen, counted } = await movesSince(stock, item, version);
  const difference = level.quantity - onHandThen;
  if (counted === undefined) return judge(level, item, item.onHand + difference, { asOfVersion: version }, options);
  // Counts have already made this very difference, as an earlier import of the same row does.
  if (counted === difference) return 'unchanged';
  return refuse(level, 'version_mismatch', note('recounted', version));
}

/** What was on hand at a version, and the sum of the counts since, if there were any. */
async function movesSince(
  stock: Stock,
  item: Item,
  version: number,
): Promise<{ onHandThen: number; counted?: number }> {
  const { sku, location } = item;
  let onHandThen = item.onHand;
  let counted: number | undefined;
  let cursor: string | undefined;
  for (let reached = item.version; reached > version; ) {
    const limit = Math.min(reached - version, PAGE_ITEMS_MAX);
    const page = await stock.history({ sku, location, cursor, limit, newestFirst: true });
    for (const { kind, before, after, version: at } of page?.items ?? []) {
      if (at > item.version) continue;
      [onHandThen, reached] = [onHandOf(before), at - 1];
      if (kind === 'count') counted = (counted ?? 0) + onHandOf(after) - onHandOf(before);
    }
    if (!page?.next) break;
    cursor = page.next;
  }
  return { onHandThen, counted };
}
