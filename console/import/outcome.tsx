import type { JSX } from 'preact';
import type { ImportStop } from '../../src/files/plan/report.js';
import type { Progress } from '../../src/files/table/source.js';
import { Problem } from '../api.js';
import { Notice, ProblemNotice } from '../parts/states.js';
import { explain } from '../text/explain.js';
import { t } from '../text/language.js';
import { Report } from './report.js';
import { follow, type Job, preview } from './state.js';

export function ProgressBar({ progress, label }: { progress: Progress | undefined; label?: string }): JSX.Element {
  const phase = label ?? t.import.phases[progress?.phase ?? 'upload'];
  return (
    <div class="card progress">
      {phase}
      <progress
        key={progress?.phase}
        aria-label={phase}
        {...(progress && { value: progress.done, max: progress.total })}
      />
    </div>
  );
}

function causeText({ code, message, refused, refusedLine }: ImportStop): string {
  if (code === 'id_reused') return t.import.deliveryTaken;
  return refused ? t.import.overtaken(refusedLine) : explain(new Problem({ code, message }));
}

function Verdict({ job, hasFile }: { job: Job; hasFile: boolean }): JSX.Element {
  const { applied, created, changed, replayed, stopped } = job.report;
  const total = created + changed;
  const again = hasFile && (
    <button type="button" onClick={preview}>
      {t.import.previewAgain}
    </button>
  );
  if (job.problem?.code === 'not_found') {
    return (
      <Notice tone="warn">
        <p>{t.import.forgotten(applied, total)}</p>
        {again}
      </Notice>
    );
  }
  if (job.isWriting) {
    return (
      <>
        {job.problem && (
          <Notice tone="warn">
            <p>{t.import.asking}</p>
          </Notice>
        )}
        <ProgressBar progress={{ phase: 'write', done: applied, total }} label={t.import.writing(applied, total)} />
      </>
    );
  }
  if (job.problem) return <ProblemNotice problem={job.problem} needs="admin" />;
  if (stopped) {
    const unknown = stopped.unknownRows ?? 0;
    return (
      <Notice tone="bad">
        <p>{`${t.import.stopped(applied, total - applied - unknown, unknown)}\n${causeText(stopped)}`}</p>
        {stopped.refused ? (
          again
        ) : (
          <button type="button" class="primary" onClick={() => follow(job, true)}>
            {t.import.resume}
          </button>
        )}
      </Notice>
    );
  }
  return (
    <Notice tone="good">
      <p>{applied === 0 && replayed > 0 ? t.import.alreadyIn(replayed) : t.import.done(applied)}</p>
      <a class="button" href="#/">
        {t.import.seeStock}
      </a>
    </Notice>
  );
}

/** An approved import: how far it is, or how it ended. */
export function Outcome(props: { job: Job; hasFile: boolean }): JSX.Element {
  const { isWriting, problem, report } = props.job;
  return (
    <>
      <Verdict {...props} />
      {!isWriting && !problem && report.ok && <Report report={report} />}
    </>
  );
}
