import { type DeductionResult, openStock, type Stock } from 'lastunit';
import { startPgBouncer } from '../../test/servers/index.js';
import { type ByHand, openByHand } from './by-hand.js';
import { type Figures, type Load, measure } from './measure.js';
import { measureRedisScript } from './redis-script.js';
import { SOURCINGS, type Sourcing } from './sourcing.js';
import { manySkus, type Order, oneSku, PLENTY, randomIds, type Workload } from './workloads.js';

/** One measurement, in a database of its own. */
export type Case = (url: string, load: Load) => Promise<Figures>;

export async function openFilled(
  url: string,
  skus: string[],
  units: number = PLENTY,
  open = openStock,
): Promise<Stock> {
  const stock = await open({ url });
  for (let at = 0; at < skus.length; at += 5000) {
    await stock.count({ id: `opening-${at}`, lines: skus.slice(at, at + 5000).map((sku) => ({ sku, onHand: units })) });
  }
  return stock;
}

export function sold(result: DeductionResult): void {
  if (!result.ok || result.replayed) throw new Error(`An order was not sold: ${JSON.stringify(result)}`);
}

function engine(workload: Workload, send: (stock: Stock, order: Order) => Promise<unknown>, units?: number): Case {
  return async (url, load) => {
    const stock = await openFilled(url, workload.skus, units, load.open);
    return measure(load, (number) => send(stock, workload.order(number))).finally(() => stock.close());
  };
}

const selling = (workload: Workload): Case => engine(workload, (stock, order) => stock.deduct(order).then(sold));

const sourced =
  ({ prepare, request }: Sourcing): Case =>
  async (url, load) => {
    const stock = await openFilled(url, oneSku.skus);
    await prepare(stock);
    return measure(load, (number) => stock.deduct(request(oneSku.order(number))).then(sold)).finally(() =>
      stock.close(),
    );
  };

function byHand(workload: Workload, way: Exclude<keyof ByHand, 'around' | 'close'>): Case {
  return async (url, load) => {
    const baseline = await openByHand(url, workload.skus);
    return measure(load, (number) => baseline[way](workload.order(number))).finally(() => baseline.close());
  };
}

/** The hand-written transaction, with `within` in place of its update. */
function within(workload: Workload): Case {
  return async (url, load) => {
    const stock = await openFilled(url, workload.skus);
    const application = await openByHand(url, workload.skus);
    const send = (order: Order): Promise<void> =>
      application.around(order, (connection) => stock.within(connection).deduct(order).then(sold));
    return measure(load, (number) => send(workload.order(number))).finally(() =>
      application.close().then(() => stock.close()),
    );
  };
}

const pooled =
  (run: Case): Case =>
  async (url, load) => {
    const pooler = await startPgBouncer({ serverUrl: url });
    return run(pooler.through(url), load).finally(() => pooler.kill());
  };

const alone =
  (run: Case): Case =>
  (url, load) =>
    run(url, { ...load, callers: 1 });

export function casesOf(retail: Workload | undefined): Record<string, Case> {
  return {
    'one SKU': selling(oneSku),
    'one SKU, by hand': byHand(oneSku, 'transaction'),
    'one SKU, bare UPDATE': byHand(oneSku, 'bareUpdate'),
    'one SKU, within': within(oneSku),
    'one SKU, PgBouncer': pooled(selling(oneSku)),
    'one SKU, Redis script': (_url, load) => measureRedisScript(load),
    'UUID ids': selling(randomIds),
    'UUID ids, by hand': byHand(randomIds, 'transaction'),
    '10,000 SKUs': selling(manySkus),
    '10,000 SKUs, by hand': byHand(manySkus, 'transaction'),
    '10,000 SKUs, within': within(manySkus),
    '10,000 SKUs, PgBouncer': pooled(selling(manySkus)),
    'lone caller': alone(selling(oneSku)),
    'lone caller, by hand': alone(byHand(oneSku, 'transaction')),
    'coupon rush': engine(oneSku, (stock, { id }) =>
      stock.deduct({ id, owner: `buyer-${id}`, lines: [{ sku: 'hot', quantity: 1, ownerLimit: 1 }] }).then(sold),
    ),
    'hold, then confirm': engine(oneSku, async (stock, { id, lines }) => {
      sold(await stock.deduct({ id, lines, holdSeconds: 600 }));
      sold(await stock.confirm({ id }));
    }),
    'sold out': engine(
      oneSku,
      async (stock, order) => {
        if ((await stock.deduct(order)).ok) throw new Error('A sold-out SKU was sold');
      },
      0,
    ),
    ...Object.fromEntries(Object.entries(SOURCINGS).map(([name, sourcing]) => [name, sourced(sourcing)])),
    ...(retail && { 'real carts': selling(retail), 'real carts, by hand': byHand(retail, 'cart') }),
  };
}

/** The cases that any release can run, which `--against` measures on that one too. */
export const OF_EVERY_RELEASE = [
  'one SKU',
  'UUID ids',
  '10,000 SKUs',
  'real carts',
  'lone caller',
  'coupon rush',
  'hold, then confirm',
  'sold out',
];

/** Each case, and the one that it is a ratio of. */
export const COMPARISONS: [work: string, against: string][] = [
  ['one SKU', 'one SKU, by hand'],
  ['one SKU', 'one SKU, bare UPDATE'],
  ['one SKU', 'one SKU, Redis script'],
  ['UUID ids', 'UUID ids, by hand'],
  ['10,000 SKUs', '10,000 SKUs, by hand'],
  ['real carts', 'real carts, by hand'],
  ['lone caller', 'lone caller, by hand'],
  ['one SKU, within', 'one SKU, by hand'],
  ['10,000 SKUs, within', '10,000 SKUs, by hand'],
  ['one SKU, PgBouncer', 'one SKU'],
  ['10,000 SKUs, PgBouncer', '10,000 SKUs'],
  ['coupon rush', 'one SKU'],
  ['hold, then confirm', 'one SKU'],
  ['sold out', 'one SKU'],
  ['three locations', 'one SKU'],
  ['with a floor', 'one SKU'],
];
