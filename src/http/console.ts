import type { FastifyInstance } from 'fastify';
import type { Figures, Session } from './console/answers.js';
import { addExportRoute } from './console/export.js';
import { addImportRoutes } from './console/import.js';
import { addLevelsRoute } from './console/levels.js';
import { addPageRoutes } from './console/page.js';
import type { RouteContext } from './context.js';

/** The web page, and the routes under `/console` that it needs beyond the public API. */
export async function addConsole(app: FastifyInstance, context: RouteContext): Promise<void> {
  await addPageRoutes(app);
  addLevelsRoute(app, context);
  addImportRoutes(app, context);
  addExportRoute(app, context);
  app.get('/console/session', { config: { role: 'read' } }, ({ role }, reply) => {
    context.respond.json(reply, 200, { role } satisfies Session);
  });
  app.get('/console/figures', { config: { role: 'read' } }, (_request, reply) => {
    context.respond.json(reply, 200, { seconds: context.traffic.recent() } satisfies Figures);
  });
}
