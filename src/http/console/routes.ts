import type { FastifyInstance } from 'fastify';
import type { RouteContext } from '../context.js';
import type { Figures, Session } from './answers.js';
import { addExportRoute } from './export.js';
import { addImportRoutes } from './import.js';
import { addLevelsRoute } from './levels.js';
import { addPageRoutes } from './page.js';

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
