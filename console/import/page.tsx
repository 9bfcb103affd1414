import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ImportReport } from '../../src/files/plan/report.js';
import { Problem } from '../api.js';
import { Choice } from '../forms/fields.js';
import { Heading } from '../parts/heading.js';
import { Icon } from '../parts/icon.js';
import { Empty, Notice, ProblemNotice } from '../parts/states.js';
import { useStore } from '../store.js';
import { t } from '../text/language.js';
import { lacks, role } from '../token.js';
import { Outcome, ProgressBar } from './outcome.js';
import type { Preview } from './preview.js';
import { Choices, Remarks, SaveRemarks } from './remarks.js';
import { Report } from './report.js';
import { Settings } from './settings.js';
import { choose, follow, type ImportState, importState, preview, setSettings } from './state.js';

function Verdict({ report, apply }: { report: ImportReport; apply?: () => void }): JSX.Element {
  if (report.refused > 0) {
    const notes = new Map(report.refusals.map(({ note, code }) => [code, note]));
    return (
      <Notice tone="bad">
        <div class="remarks">
          <p>{t.import.refused(report.refused)}</p>
          {[...notes].map(([code, note]) => (
            <Choices key={code} note={note} />
          ))}
        </div>
      </Notice>
    );
  }
  if (!apply) {
    return (
      <Notice tone={report.replayed > 0 ? 'warn' : 'good'}>
        <p>{report.replayed > 0 ? t.import.alreadyIn(report.replayed) : t.import.nothing}</p>
      </Notice>
    );
  }
  return (
    <div class="card verdict">
      <div>
        <h2>{t.import.preview}</h2>
        <small>{t.import.keepsSales}</small>
      </div>
      <button type="button" class="primary" onClick={apply}>
        {t.import.apply(report.created + report.changed)}
      </button>
    </div>
  );
}

function Previewed({
  preview: { report, planId, problems = [] },
  fileName,
}: {
  preview: Preview;
  fileName: string;
}): JSX.Element {
  const remarks = report
    ? report.warnings.length + report.skipped + report.refused
    : problems.reduce((sum, { count }) => sum + count, -1);
  const apply = (): void => {
    document.querySelector<HTMLElement>('.import-result')?.focus({ preventScroll: true });
    if (report && planId) void follow({ planId, fileName, report, isWriting: true });
  };
  return (
    <>
      {problems.map((group) => (
        <Remarks key={group.kind} group={group} tone="bad" />
      ))}
      {report?.warnings.map((group) => (
        <Remarks key={group.kind} group={group} tone="warn" />
      ))}
      {report && <Verdict report={report} apply={planId ? apply : undefined} />}
      {report && <Report report={report} />}
      {remarks > 0 && (
        <div class="actions">
          <SaveRemarks />
        </div>
      )}
    </>
  );
}

function Result({ file, job, problem, preview: shown, progress }: ImportState): JSX.Element | null {
  if (job) return <Outcome job={job} hasFile={file !== undefined} />;
  if (problem) return <ProblemNotice problem={problem} retry={preview} needs="admin" />;
  if (shown) return <Previewed preview={shown} fileName={file?.name ?? ''} />;
  return file ? <ProgressBar progress={progress} /> : null;
}

export function ImportPage(): JSX.Element {
  const state = useStore(importState);
  const { file, settings, header, job } = state;
  const isForbidden = lacks(useStore(role), 'admin');
  const isWriting = job?.isWriting ?? false;
  const name = file?.name ?? job?.fileName;
  const result = useRef<HTMLDivElement>(null);

  // On a phone the options fill the screen, and what the service says would be below it.
  useLayoutEffect(() => {
    const isTyping = document.activeElement?.matches('.settings input[type=text]');
    if (!isTyping) result.current?.firstElementChild?.scrollIntoView({ block: 'nearest' });
  }, [state.preview, state.problem, isWriting]);

  function take(input: HTMLInputElement): void {
    const [chosen] = Array.from(input.files ?? []);
    if (chosen) void choose(chosen);
    // Or else choosing the same file again, once it is mended, would be no change.
    input.value = '';
  }

  const modes = [
    [undefined, t.import.set],
    ['true', t.import.add],
  ] as const;
  return (
    <>
      <Heading title={t.nav.import} hint={settings.add ? t.import.addHint : t.import.setHint}>
        <fieldset disabled={isWriting}>
          <Choice
            label={t.import.mode}
            options={modes}
            value={settings.add as 'true' | undefined}
            set={(add) => setSettings({ add })}
          />
        </fieldset>
      </Heading>
      {isForbidden && !file && <ProblemNotice problem={new Problem({ code: 'forbidden' })} needs="admin" />}
      <section class="card">
        <div class="drop">
          {name ? (
            <p class="chosen">
              <Icon name="upload" />
              <b>
                <bdi>{name}</bdi>
              </b>
              <span class="muted">{t.import.another}</span>
            </p>
          ) : (
            <Empty icon="upload" title={t.import.choose} hint={t.import.chooseHint} />
          )}
          <input
            type="file"
            accept=".csv,.tsv,.txt,.xlsx"
            aria-label={t.import.choose}
            disabled={isWriting}
            onChange={(event) => take(event.currentTarget)}
          />
        </div>
        {file && !job && <Settings header={header} settings={settings} />}
      </section>
      <div class="import-result" ref={result} tabIndex={-1}>
        <Result {...state} />
      </div>
    </>
  );
}
