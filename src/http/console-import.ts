import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import type { ImportOptions } from '../files/import.js';
import { CSV_BYTES_MAX } from '../files/limits.js';
import { tooLarge } from '../files/notes/error.js';
import { LastunitError } from '../rules/errors.js';
import { invalid } from '../rules/validate.js';
import { STREAM_TYPE } from './batch.js';
import { IMPORT_SETTINGS, type ImportLine, type ImportSettings } from './console-answers.js';
import type { RouteContext } from './context.js';

/** Imports take turns, which bounds the memory. This bounds the disk that those waiting can fill. */
const UPLOADS_MAX = 4;
const PROGRESS_EVERY_MS = 200;

type Query = ImportSettings & { id?: string };

/** The body is the file. With an `id` it is applied, and without one it is only previewed. */
export function addImportRoute(app: FastifyInstance, { stock, respond }: RouteContext): void {
  let uploads = 0;
  let turn: Promise<unknown> = Promise.resolve();

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _stream, done) => done(null));
  app.post<{ Querystring: Query }>('/console/import', { config: { role: 'admin' } }, async ({ query, raw }, reply) => {
    const options = optionsOf(query);
    if (uploads >= UPLOADS_MAX) throw new LastunitError('overloaded', 'Other imports are running. Try again');
    const tell = (line: ImportLine): void => respond.line(reply, STREAM_TYPE, line, !('progress' in line));
    let toldAtMs = 0;
    options.onProgress = (progress) => {
      if (Date.now() - toldAtMs < PROGRESS_EVERY_MS) return;
      toldAtMs = Date.now();
      tell({ progress });
    };
    // A preview that nobody waits for is dropped. A real import goes on, so that closing a tab leaves no half of one.
    const left = new AbortController();
    reply.raw.on('close', () => left.abort(new LastunitError('interrupted', 'The preview is no longer wanted')));
    if (options.dryRun) options.signal = left.signal;

    uploads++;
    await withSaved(raw, async (path) => {
      const { importFile } = await import('../files/import.js');
      const done = turn.then(() => importFile(stock, path, options));
      turn = done.then(
        (report) => tell({ report }),
        (error) => tell({ failure: respond.entryFailure(reply, error) }),
      );
      await turn;
    }).finally(() => uploads--);
  });
}

function optionsOf(query: Query): ImportOptions {
  for (const [name, value] of Object.entries(query)) {
    if (name !== 'id' && !IMPORT_SETTINGS.some((known) => known === name)) throw invalid(name, 'is not a known field');
    if (typeof value !== 'string') throw invalid(name, 'is given twice');
  }
  const { id, encoding, sheet, location, 'decimal-mark': decimalMark } = query;
  if (id !== undefined && !/^[\w-]{1,100}$/.test(id)) throw invalid('id', 'must be 1 to 100 letters, digits or dashes');
  if (decimalMark !== undefined && decimalMark !== '.' && decimalMark !== ',') {
    throw invalid('decimal-mark', 'must be "." or ","');
  }
  const columns = {
    sku: query['sku-column'],
    location: query['location-column'],
    quantity: query['quantity-column'],
    version: query['version-column'],
  };
  const ignoreVersions = query['ignore-versions'] === 'true';
  return { id, dryRun: id === undefined, encoding, sheet, location, decimalMark, columns, ignoreVersions };
}

/** Keeps an upload on disk, out of the memory, for as long as `use` takes. */
async function withSaved(upload: IncomingMessage, use: (path: string) => Promise<void>): Promise<void> {
  // Node reads no more than this length, so checking it is enough.
  const bytes = Number(upload.headers['content-length']);
  if (Number.isNaN(bytes)) throw invalid('Content-Length', 'is required');
  if (bytes > CSV_BYTES_MAX) throw tooLarge('csvBytes', CSV_BYTES_MAX);
  const folder = await mkdtemp(join(tmpdir(), 'lastunit-upload-'));
  try {
    const path = join(folder, 'file');
    await writeFile(path, upload).catch((error) => {
      throw error === upload.errored ? invalid('', 'body did not arrive whole') : error;
    });
    await use(path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
