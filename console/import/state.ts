import { CSV_BYTES_MAX, MIB } from '../../src/files/limits.js';
import { note } from '../../src/files/notes/causes.js';
import type { ImportReport } from '../../src/files/plan/report.js';
import type { Progress } from '../../src/files/table/source.js';
import type { FileHeader, ImportSettings, ImportStatus } from '../../src/http/console/answers.js';
import { type Problem, post, toProblem } from '../api.js';
import { withQuery } from '../route.js';
import { createStore } from '../store.js';
import { signOuts, token } from '../token.js';
import { type Preview, requestPreview } from './preview.js';

/** A preview that its user has approved. The service writes it once, however often it is asked. */
export interface Job {
  planId: string;
  fileName: string;
  /** The last that the service said. */
  report: ImportReport;
  isWriting: boolean;
  /** Why the service has not said more. */
  problem?: Problem;
}

export interface ImportState {
  /** A copy of the file, which a spreadsheet may save over meanwhile. */
  file?: { name: string; bytes: Blob };
  settings: ImportSettings;
  /** Kept from the last preview, so that the columns can be picked while the next is on its way. */
  header?: FileHeader;
  progress?: Progress;
  preview?: Preview;
  problem?: Problem;
  job?: Job;
}

const JOB_KEY = `lastunit.import.${location.pathname}`;
const RETRY_MS = 1000;

/** It lives outside the page, so that leaving the page loses nothing. A job also outlives a reload. */
export const importState = createStore<ImportState>({ settings: {} });

const update = (changes: Partial<ImportState>): void => importState.set({ ...importState.get(), ...changes });

let work = new AbortController();

function restart(): AbortSignal {
  work.abort();
  work = new AbortController();
  return work.signal;
}

export function reset(): void {
  restart();
  sessionStorage.removeItem(JOB_KEY);
  importState.set({ settings: {} });
}

/** Options describe one file, so another starts without them. Whether to set or add is the user's own, and stays. */
export async function choose(file: File): Promise<void> {
  const { add } = importState.get().settings;
  reset();
  const signal = restart();
  const fail = (cause: ReturnType<typeof note>): void => {
    const problems = [{ kind: cause.kind, count: 1, examples: [{ note: cause }] }];
    update({ settings: { add }, preview: { problems } });
  };
  if (file.size > CSV_BYTES_MAX) return fail(note('tooLarge', 'csvBytes', `${CSV_BYTES_MAX / MIB} MiB`));
  update({ settings: { add } });
  const bytes = await file.arrayBuffer().catch(() => undefined);
  if (signal.aborted) return;
  if (!bytes) return fail(note('missingFile', file.name));
  update({ file: { name: file.name, bytes: new Blob([bytes]) } });
  await preview();
}

export function setSettings(changes: ImportSettings): void {
  update({ settings: { ...importState.get().settings, ...changes } });
  void preview();
}

export async function preview(): Promise<void> {
  const { file, settings } = importState.get();
  if (!file) return;
  const signal = restart();
  sessionStorage.removeItem(JOB_KEY);
  update({ preview: undefined, problem: undefined, progress: undefined, job: undefined });
  try {
    const onProgress = (progress: Progress): void => void (signal.aborted || update({ progress }));
    const result = await requestPreview(file.bytes, { ...settings, name: file.name }, { signal, onProgress });
    if (!signal.aborted) update({ preview: result, header: result.header });
  } catch (error) {
    if (!signal.aborted) update({ problem: toProblem(error) });
  }
}

/** Has the service write an approved preview, and asks until it has the outcome. Asking is what starts it. */
export async function follow(approved: Job, resume = false): Promise<void> {
  const signal = restart();
  let job: Job = { ...approved, isWriting: true, problem: undefined };
  for (let mustResume = resume; !signal.aborted; ) {
    sessionStorage.setItem(JOB_KEY, JSON.stringify({ ...job, problem: undefined }));
    update({ job });
    if (!job.isWriting) return;
    if (job.problem) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    try {
      const path = withQuery(`console/imports/${job.planId}`, { resume: mustResume || undefined });
      job = { ...job, ...(await post<ImportStatus>(path, {})), problem: undefined };
      mustResume = false;
    } catch (error) {
      const problem = toProblem(error);
      const isFinal = ['not_found', 'unauthorized', 'forbidden'].includes(problem.code);
      if (isFinal) return void (signal.aborted || update({ job: { ...job, problem, isWriting: false } }));
      job = { ...job, problem };
    }
  }
}

signOuts.listeners.add(reset);
token.listeners.add((value) => {
  const { problem, job } = importState.get();
  if (value && job?.problem) void follow(job);
  else if (value && problem) void preview();
});

const saved: Job | null = JSON.parse(sessionStorage.getItem(JOB_KEY) ?? 'null');
if (saved?.isWriting) void follow(saved);
else if (saved) update({ job: saved });
