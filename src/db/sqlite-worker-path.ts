import { existsSync } from 'node:fs';
import { lostInBundle } from './bundling.js';

/** Where the file is that each SQLite connection runs as its thread. */
export function sqliteWorkerPath(): URL {
  // A bundle in CommonJS has no `import.meta.url`, and any other bundle does not have the file beside it.
  const path = import.meta.url ? new URL('./sqlite-worker.js', import.meta.url) : undefined;
  if (!path || !existsSync(path)) throw lostInBundle('The file that SQLite runs in its thread was not found');
  return path;
}
