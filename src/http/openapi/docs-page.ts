import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

const VIEWER = new URL('../../api-viewer/', import.meta.url);

// Relative addresses let a proxy put the service under any path.
const PAGE = `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>lastunit API</title><link rel="icon" href="data:,"><link rel="stylesheet" href="docs/swagger-ui.css"></head>
<body><main id="viewer"></main>
<script src="docs/swagger-ui-bundle.js"></script><script src="docs/start.js"></script></body></html>`;

const START = "SwaggerUIBundle({ url: 'openapi.json', dom_id: '#viewer', deepLinking: true, validatorUrl: null });";

/** A reader may type a token into the page, so it runs only its own scripts, and calls only this service. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** Swagger UI at /docs, with nothing fetched from elsewhere. */
export async function addDocsPage(app: FastifyInstance): Promise<void> {
  const serve = (path: string, type: string, body: string | Buffer): void => {
    const headers = {
      'content-type': `${type}; charset=utf-8`,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
    };
    app.get(path, { config: { role: 'public' } }, (_request, reply) => reply.headers(headers).send(body));
  };
  serve('/docs', 'text/html', PAGE);
  serve('/docs/start.js', 'text/javascript', START);
  serve('/docs/swagger-ui-bundle.js', 'text/javascript', await readFile(new URL('swagger-ui-bundle.js', VIEWER)));
  serve('/docs/swagger-ui.css', 'text/css', await readFile(new URL('swagger-ui.css', VIEWER)));
}
