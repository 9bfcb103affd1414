import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics, Registry } from 'prom-client';
import type { RouteContext } from './context.js';
import { metricsText } from './metrics/text.js';
import { openApiDocument } from './openapi/document.js';

const READY_DEADLINE_MS = 2000;

/** The routes about the service itself. */
export function addServiceRoutes(app: FastifyInstance, { stock, traffic, respond, webhook }: RouteContext): void {
  const open = { config: { role: 'public' } } as const;
  app.get('/healthz', open, () => ({ ok: true }));
  app.get('/readyz', open, (_request, reply) => {
    stock.ping({ deadlineMs: READY_DEADLINE_MS }).then(
      () => respond.json(reply, 200, { ok: true }),
      // The cause names the database, and this route needs no token.
      () => respond.problem(reply, { ok: false, code: 'unavailable', message: 'The service cannot sell at present' }),
    );
  });

  const document = Buffer.from(JSON.stringify(openApiDocument()));
  app.get('/openapi.json', open, (_request, reply) => reply.type('application/json; charset=utf-8').send(document));

  const register = new Registry();
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
  app.get('/metrics', { config: { role: 'read' } }, async (_request, reply) => {
    reply.type(register.contentType);
    return metricsText(traffic, stock.stats(), webhook?.stats()) + (await register.metrics());
  });
}
