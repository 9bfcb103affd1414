import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { CSV_BYTES_MAX } from '../../files/limits.js';
import { FileError, tooLarge } from '../../files/notes/error.js';
import type { PlanOptions } from '../../files/plan/plan.js';
import { LastunitError } from '../../rules/errors.js';
import { invalid } from '../../rules/validate.js';
import { STREAM_TYPE } from '../batch.js';
import type { RouteContext } from '../context.js';
import { type PreviewLine, type RatedRemark, REMARKS_MAX } from './answers.js';
import { ImportJobs } from './import-jobs.js';
import { type PreviewQuery, planOptionsOf } from './import-options.js';

/** Previews take turns. This bounds the disk that those waiting can fill. */
const UPLOADS_MAX = 4;
const PROGRESS_EVERY_MS = 200;
const TITLES_MAX = 1000;

/** The first route previews the file that is its body, and the second writes what a preview showed. */
export function addImportRoutes(app: FastifyInstance, { stock, respond }: RouteContext): void {
  const jobs = new ImportJobs(stock);
  const admin = { config: { role: 'admin' } } as const;
  let uploads = 0;

  app.addHook('onClose', () => jobs.close());
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _stream, done) => done(null));

  app.post<{ Querystring: PreviewQuery }>('/console/import', admin, async ({ query, raw }, reply) => {
    const options = planOptionsOf(query);
    if (uploads >= UPLOADS_MAX) throw new LastunitError('overloaded', 'Other imports are running. Try again');
    const tell = (line: PreviewLine): void =>
      respond.line(reply, STREAM_TYPE, line, 'report' in line || 'failure' in line);
    const remarks: RatedRemark[] = [];
    if (query.remarks) {
      options.onRemark = (severity, remark) =>
        void (remarks.length < REMARKS_MAX && remarks.push({ severity, ...remark }));
    }
    const left = new AbortController();
    reply.raw.on('close', () => left.abort(new LastunitError('interrupted', 'The preview is no longer wanted')));

    const preview = async (path: string): Promise<PreviewLine> => {
      const { readLevels } = await import('../../files/levels/read.js');
      const { planImport } = await import('../../files/plan/plan.js');
      const told = { ...options, ...listenersFor(tell), signal: left.signal };
      const plan = await planImport(stock, await readLevels(path, told), told);
      const isWanted = plan.writes.length > 0 && !query.remarks;
      return { report: plan.report, planId: isWanted ? jobs.keep(plan, reasonFor(query.name)) : undefined };
    };
    const failure = (error: unknown): PreviewLine => ({
      failure: respond.entryFailure(reply, error),
      problems: error instanceof FileError ? error.problems : undefined,
    });
    uploads++;
    await withSaved(raw, async (path) => {
      const last = await jobs.inTurn(() => preview(path)).catch(failure);
      if (query.remarks) tell({ remarks });
      tell(last);
    }).finally(() => uploads--);
  });

  app.post<{ Params: { id: string }; Querystring: { resume?: string } }>(
    '/console/imports/:id',
    admin,
    async ({ params, query }, reply) => respond.json(reply, 200, await jobs.apply(params.id, query.resume === 'true')),
  );
}

const reasonFor = (name?: string): string =>
  name ? `import of ${name.slice(0, 200).replaceAll('\0', '').toWellFormed()}` : 'import';

function listenersFor(tell: (line: PreviewLine) => void): Pick<PlanOptions, 'onProgress' | 'onTitles'> {
  let toldAtMs = 0;
  return {
    onProgress(progress) {
      if (Date.now() - toldAtMs < PROGRESS_EVERY_MS) return;
      toldAtMs = Date.now();
      tell({ progress });
    },
    onTitles: (titles, reading) => tell({ header: { titles: [...new Set(titles)].slice(0, TITLES_MAX), reading } }),
  };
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
