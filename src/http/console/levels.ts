import type { FastifyInstance } from 'fastify';
import type { Stock } from '../../engine/stock.js';
import { LastunitError } from '../../rules/errors.js';
import { PAGE_ITEMS_MAX } from '../../rules/limits.js';
import type { Item, Movement } from '../../rules/results.js';
import { invalid } from '../../rules/validate.js';
import type { RouteContext } from '../context.js';
import type { Levels } from './answers.js';

const SAMPLES_MAX = 200;
/** Few, so that a chart leaves the connections to the orders. */
const READS_AT_ONCE = 2;

export function addLevelsRoute(app: FastifyInstance, { stock, respond }: RouteContext): void {
  app.get<{ Querystring: { sku: string; location?: string; last?: string } }>(
    '/console/levels',
    { config: { role: 'read' } },
    async ({ query: { sku, location, last } }, reply) => {
      if (last !== undefined && !/^[1-9]\d*$/.test(last)) throw invalid('last', 'must be a whole number, 1 or more');
      const item = await stock.get({ sku, location });
      if (!item) throw new LastunitError('not_found', 'There is no such item');
      respond.json(reply, 200, await levelsOf(stock, item, Math.min(item.version, Number(last ?? Infinity))));
    },
  );
}

/** The level over an item's last `span` movements. The cost is bounded, however long its ledger is. */
async function levelsOf(stock: Stock, item: Item, span: number): Promise<Levels> {
  const stride = span <= PAGE_ITEMS_MAX ? 1 : Math.ceil(span / SAMPLES_MAX);
  const first = item.version - span + 1;
  const movements = await (stride === 1 ? movementsFrom(stock, item, first, span) : sample(stock, item, first, stride));
  let atMs = 0;
  const points = movements.map(({ at, after }) => {
    // A database's clock can be set back, and a chart's axis cannot.
    atMs = Math.max(atMs, Date.parse(at));
    return { atMs, ...after };
  });
  return { points, stride, nowMs: Math.max(atMs, Date.now()) };
}

async function sample(stock: Stock, item: Item, first: number, stride: number): Promise<Movement[]> {
  const count = Math.ceil((item.version - first) / stride) + 1;
  const queue = Array.from({ length: count }, (_, index) => Math.min(first + index * stride, item.version)).values();
  const movements: Movement[] = [];
  const work = async (): Promise<void> => {
    for (const version of queue) movements.push(...(await movementsFrom(stock, item, version, 1)));
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, work));
  return movements.sort((a, b) => a.version - b.version);
}

async function movementsFrom(stock: Stock, item: Item, version: number, limit: number): Promise<Movement[]> {
  if (limit === 0) return [];
  // A history's cursor is the version after which to go on.
  const cursor = String(version - 1);
  return (await stock.history({ sku: item.sku, location: item.location, cursor, limit }))?.items ?? [];
}
