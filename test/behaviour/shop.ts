import type { Movement, StockApi } from 'lastunit';
import { expect } from 'vitest';

const NAMES = new Set(['id', 'deductionId', 'ref', 'sku', 'owner', 'prefix']);

function rename(value: any, change: (name: string) => string): any {
  if (Array.isArray(value)) return value.map((entry) => rename(entry, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      NAMES.has(key) && typeof inner === 'string' ? change(inner) : rename(inner, change),
    ]),
  );
}

/** `{X: 2, 'Y@north': 1}` as lines, with each number under `field`. */
export function lines(amounts: Record<string, number>, field = 'quantity'): any[] {
  return Object.entries(amounts).map(([item, amount]) => ({ ...itemRef(item), [field]: amount }));
}

function itemRef(item: string): { sku: string; location?: string } {
  const [sku = '', location] = item.split('@');
  return location === undefined ? { sku } : { sku, location };
}

export type Shop = ReturnType<typeof shopOn>;

/**
 * A stock with shorthand for tests. All names gain `scope` on the way in and lose it on the way out,
 * so that many tests can say `X` on one database. Results are untyped, since tests look into refusals too.
 */
export function shopOn(api: StockApi, scope = '') {
  const call =
    (method: keyof StockApi) =>
    async (request: any): Promise<any> => {
      const scoped = rename(request, (name) => scope + name);
      return rename(await (api[method] as any)(scoped), (name) => name.slice(scope.length));
    };
  const shop = {
    adjust: call('adjust'),
    count: call('count'),
    configure: call('configure'),
    deduct: call('deduct'),
    amend: call('amend'),
    ship: call('ship'),
    confirm: call('confirm'),
    cancel: call('cancel'),
    giveBack: call('giveBack'),
    batch: call('batch'),
    get: call('get'),
    total: call('total'),
    list: (request: object = {}) => call('list')({ prefix: '', ...request }),
    history: call('history'),
    events: call('events'),
    getDeduction: call('getDeduction'),
    check: call('check'),

    async fill(amounts: Record<string, number>): Promise<void> {
      const result = await shop.adjust({ id: crypto.randomUUID(), lines: lines(amounts, 'delta') });
      expect(result).toEqual({ ok: true, replayed: false });
    },
    take: (id: string, amounts: Record<string, number>, more: object = {}): Promise<any> =>
      shop.deduct({ id, lines: lines(amounts), ...more }),
    hold: (id: string, amounts: Record<string, number>, holdSeconds = 3600): Promise<any> =>
      shop.take(id, amounts, { holdSeconds }),
    give: (deductionId: string, id: string, amounts: Record<string, number>, more: object = {}): Promise<any> =>
      shop.giveBack({ id, deductionId, lines: lines(amounts), ...more }),
    change: (deductionId: string, id: string, amounts: Record<string, number>, more: object = {}): Promise<any> =>
      shop.amend({ id, deductionId, lines: lines(amounts), ...more }),
    send: (deductionId: string, id: string, amounts?: Record<string, number>): Promise<any> =>
      shop.ship({ id, deductionId, lines: amounts && lines(amounts) }),
    async floor(floors: Record<string, number>): Promise<void> {
      expect(await shop.configure({ id: crypto.randomUUID(), lines: lines(floors, 'floor') })).toEqual(DONE);
    },
    item: (item: string): Promise<any> => shop.get(itemRef(item)),
    available: async (item: string): Promise<number | undefined> => (await shop.item(item))?.available,
    ledger: async (item: string): Promise<Movement[]> =>
      (await shop.history({ ...itemRef(item), limit: 1000 }))?.items ?? [],
    kinds: async (item: string): Promise<string[]> => (await shop.ledger(item)).map(({ kind }) => kind),
  };
  return shop;
}

export const DONE = { ok: true, replayed: false };
export const REPLAYED = { ok: true, replayed: true };
export const refused = (code: string, details: object = {}) => ({ ok: false, code, ...details });
export const LATER = { shipLater: true };

/** The refusal for one short item. */
export const short = (item: string, requested: number, available: number) =>
  refused('insufficient_stock', { shortages: [{ location: '', ...itemRef(item), requested, available }] });

/** One field of each line in an answer, as `{'X@north': 1}`. A refusal is given back as it is, to show in the failure. */
export const taken = (result: any, field = 'quantity'): object =>
  result.ok
    ? Object.fromEntries(result.deduction.lines.map((line: any) => [`${line.sku}@${line.location}`, line[field]]))
    : result;

/** `done`, `replayed` or the refusal's code. */
export const outcome = (result: any): string => (result.ok ? (result.replayed ? 'replayed' : 'done') : result.code);

export function tally(results: readonly any[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of results.map(outcome)) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** Makes all the calls at once. */
export const atOnce = <Result>(count: number, call: (index: number) => Promise<Result>): Promise<Result[]> =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)));
