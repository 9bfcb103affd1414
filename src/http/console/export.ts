import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { RouteContext } from '../context.js';

/** The file that `lastunit export --bom` writes. */
export function addExportRoute(app: FastifyInstance, { stock }: RouteContext): void {
  app.get<{ Querystring: Record<string, string | undefined> }>(
    '/console/export',
    { config: { role: 'read' } },
    async ({ query: { prefix, search, location, low, atMost } }, reply) => {
      const { exportCsv } = await import('../../files/export.js');
      const filters = {
        prefix,
        search,
        location,
        low: low === 'true' || undefined,
        atMost: atMost ? Number(atMost) : undefined,
      };
      const pages = Readable.from(exportCsv(stock, { ...filters, bom: true }), { highWaterMark: 1 });
      return reply.header('content-type', 'text/csv; charset=utf-8').header('cache-control', 'no-store').send(pages);
    },
  );
}
