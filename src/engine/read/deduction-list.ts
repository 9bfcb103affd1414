import { PAGE_ITEMS_DEFAULT } from '../../rules/limits.js';
import type { DeductionRecord } from '../../rules/records.js';
import type { ListDeductionsRequest } from '../../rules/requests.js';
import { invalid } from '../../rules/validate.js';
import { type DeductionRef, isUnshipped } from '../../store/finding/lookups.js';
import type { Source, Span } from '../../store/finding/sources.js';

/** Filters that seldom meet give a short page after this many deductions, so that no call runs on for minutes. */
const EXAMINED_MAX = 100_000;
/** A page ends early at this many lines, which bounds its size. */
const PAGE_LINES_MAX = 50_000;
const SOURCE_ROWS_MAX = 4096;

export interface Finder {
  /** Between them, they name every deduction that can match. */
  sources: Source[];
  read(ids: string[]): Promise<DeductionRecord[]>;
}

const toCursor = ({ createdMs, id }: DeductionRef): string => Buffer.from(`${createdMs}\n${id}`).toString('base64url');

function fromCursor(cursor: string): DeductionRef {
  const [, ms, id] = /^(\d{1,15})\n(\P{Cc}+)$/u.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (id === undefined) throw invalid('cursor', 'must be the "next" value of the page before');
  return { createdMs: Number(ms), id };
}

function msOf(field: string, time: string): number {
  const ms = Date.parse(time);
  // Date.parse rolls 30 February over into March.
  const day = Number.isNaN(ms) ? undefined : new Date(time.slice(0, 10)).toISOString().slice(0, 10);
  if (day !== time.slice(0, 10)) throw invalid(field, 'is not a day or a time that exists');
  return ms;
}

function matches(deduction: DeductionRecord, { owner, sku, state, unshipped }: ListDeductionsRequest): boolean {
  return (
    (owner === undefined || deduction.owner === owner) &&
    (state === undefined || deduction.state === state) &&
    (unshipped === undefined || isUnshipped(deduction) === unshipped) &&
    (sku === undefined || deduction.lines.some((line) => line.sku === sku))
  );
}

/** The sources' deductions in the order of creation, and then of id, a stretch at a time. */
async function* inOrder(
  sources: Source[],
  span: Span,
  after: DeductionRef | undefined,
): AsyncGenerator<DeductionRef[]> {
  const sign = span.newestFirst ? -1 : 1;
  const compare = (first: DeductionRef, second: DeductionRef): number =>
    sign * (first.createdMs - second.createdMs || (first.id < second.id ? -1 : first.id > second.id ? 1 : 0));
  const start = span.newestFirst ? 'highMs' : 'lowMs';
  if (after && sign * (after.createdMs - span[start]) > 0) span[start] = after.createdMs;
  for (let rows = 8; span.lowMs <= span.highMs; ) {
    const stretches = [];
    for (const source of sources) stretches.push(await source(span, rows));
    const frontierMs =
      sign *
      Math.min(
        ...stretches.map((stretch) => (stretch.frontierMs === undefined ? Infinity : sign * stretch.frontierMs)),
      );
    const complete = stretches
      .flatMap(({ refs }) => refs)
      .filter((ref) => sign * (ref.createdMs - frontierMs) < 0 && (!after || compare(ref, after) > 0))
      .sort(compare);
    yield complete.filter((ref, index) => index === 0 || compare(ref, complete[index - 1] as DeductionRef) !== 0);
    if (!Number.isFinite(frontierMs)) return;
    // One millisecond must be read whole, however many rows it has.
    rows = frontierMs === span[start] ? rows * 4 : Math.min(rows * 4, SOURCE_ROWS_MAX);
    span[start] = frontierMs;
  }
}

/** One page. The cursor is the last deduction looked at, whose place never changes, so none is repeated or skipped. */
export async function findDeductions(
  { sources, read }: Finder,
  request: ListDeductionsRequest,
): Promise<{ found: DeductionRecord[]; next: string | null }> {
  const { since, until, cursor, newestFirst = false, limit = PAGE_ITEMS_DEFAULT } = request;
  const span = {
    lowMs: since === undefined ? 0 : msOf('since', since),
    highMs: until === undefined ? Number.MAX_SAFE_INTEGER - 1 : msOf('until', until) - 1,
    newestFirst,
  };
  const found: DeductionRecord[] = [];
  let last = cursor === undefined ? undefined : fromCursor(cursor);
  let [examined, lines] = [0, 0];
  for await (const stretch of inOrder(sources, span, last)) {
    for (let at = 0; at < stretch.length; at += PAGE_ITEMS_DEFAULT + 1) {
      const refs = stretch.slice(at, at + PAGE_ITEMS_DEFAULT + 1);
      const stored = new Map((await read(refs.map(({ id }) => id))).map((deduction) => [deduction.id, deduction]));
      for (const ref of refs) {
        const deduction = stored.get(ref.id);
        // A pruned id may have been used again.
        const wanted = deduction?.createdMs === ref.createdMs && matches(deduction, request);
        const full = wanted && (found.length === limit || lines >= PAGE_LINES_MAX);
        if (last && (full || examined++ === EXAMINED_MAX)) return { found, next: toCursor(last) };
        last = ref;
        if (!wanted) continue;
        found.push(deduction);
        lines += deduction.lines.length;
      }
    }
  }
  return { found, next: null };
}
