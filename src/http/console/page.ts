import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { LastunitError } from '../../rules/errors.js';

const BUILD = new URL('../../console/', import.meta.url);

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** The page holds a token, so it runs only its own files, calls only this service, and cannot turn text into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/** Gives each built file a route of its own, so no path in a request ever reaches the file system. */
export async function addPageRoutes(app: FastifyInstance): Promise<void> {
  const open = { config: { role: 'public' } } as const;
  if (!existsSync(new URL('index.html', BUILD))) {
    app.get('/', open, () => {
      throw new LastunitError('not_found', 'The console is not built. Run "npm run build"');
    });
    return;
  }
  const serve = async (path: string, file: string, caching: string): Promise<void> => {
    const body = await readFile(new URL(file, BUILD));
    const headers = {
      'content-type': TYPES[extname(file)],
      'cache-control': caching,
      'content-security-policy': POLICY,
      'referrer-policy': 'same-origin',
      'x-content-type-options': 'nosniff',
    };
    app.get(path, open, (_request, reply) => reply.headers(headers).send(body));
  };
  await serve('/', 'index.html', 'no-cache');
  // Each of these has a hash of its content in its name.
  for (const name of await readdir(new URL('assets/', BUILD))) {
    await serve(`/assets/${name}`, `assets/${name}`, 'public, max-age=31536000, immutable');
  }
}
