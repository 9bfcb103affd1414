import type { RemarkGroup } from '../../src/files/notes/tally.js';
import type { ImportReport } from '../../src/files/plan/report.js';
import type { Progress } from '../../src/files/table/source.js';
import type { FileHeader, PreviewLine, RatedRemark } from '../../src/http/console/answers.js';
import { Problem, send } from '../api.js';
import { type Query, withQuery } from '../route.js';

/** What the service made of a file: a report, or the file's problems. */
export interface Preview {
  header?: FileHeader;
  remarks?: RatedRemark[];
  report?: ImportReport;
  /** Names the changes of the report, if there are any to write. */
  planId?: string;
  problems?: RemarkGroup[];
}

interface PreviewOptions {
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

export async function requestPreview(
  file: Blob,
  query: Query,
  { signal, onProgress }: PreviewOptions = {},
): Promise<Preview> {
  const { body } = await send(withQuery('console/import', query), { method: 'POST', body: file, signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const preview: Preview = {};
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = chunk.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines.map((text): PreviewLine => JSON.parse(text))) {
      if ('progress' in line) onProgress?.(line.progress);
      else if ('failure' in line && !line.problems) throw new Problem(line.failure);
      else Object.assign(preview, line);
      if ('report' in line || 'failure' in line) return preview;
    }
  }
  throw new Problem({ code: 'no_answer' });
}
