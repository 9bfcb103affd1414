import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { causeOf, type Note, type RowFault } from '../../src/files/notes/causes.js';
import { choicesFor } from '../../src/files/notes/choices.js';
import type { Remark, RemarkGroup } from '../../src/files/notes/tally.js';
import { type ImportSettings, REMARKS_MAX } from '../../src/http/console/answers.js';
import { toProblem } from '../api.js';
import { download } from '../download.js';
import { Notice } from '../parts/states.js';
import { toast } from '../parts/toast.js';
import { explain } from '../text/explain.js';
import { t } from '../text/language.js';
import { requestPreview } from './preview.js';
import { importState, setSettings } from './state.js';

export const noteText = (note: Note): string => causeOf(note, t.file.causes);

const remarkText = ({ line, sheet, note }: Remark): string =>
  (line === undefined ? '' : t.file.at(line, sheet)) + noteText(note);

/** A button for each way to settle a note. A choice of column is left to the lists of headers. */
export function Choices({ note }: { note: Note }): JSX.Element | null {
  const choices = choicesFor(note).filter(({ value }) => value !== undefined);
  if (choices.length === 0) return null;
  const settle = (flag: string, value: unknown): void => {
    setSettings({ [flag]: String(value) } as ImportSettings);
    // The button goes away with its problem, and the next preview takes its place.
    document.querySelector<HTMLElement>('.import-result')?.focus({ preventScroll: true });
  };
  return (
    <div class="actions">
      {choices.map(({ flag, value }) => (
        <button key={`${flag}${value}`} type="button" onClick={() => settle(flag, value)}>
          <bdi>{t.import.choice(flag, String(value))}</bdi>
        </button>
      ))}
    </div>
  );
}

export function Remarks({ group, tone }: { group: RemarkGroup; tone: 'bad' | 'warn' }): JSX.Element {
  const { kind, count, examples } = group;
  const [plural, mend] = (tone === 'bad' && t.file.faults[kind as RowFault]) || [];
  const advice = kind === 'noHeader' ? t.import.pickColumns : mend;
  return (
    <Notice tone={tone}>
      <div class="remarks">
        {plural && count > 1 && <b>{t.import.total(plural, count)}</b>}
        {examples.map((remark) => (
          <bdi key={remarkText(remark)}>{remarkText(remark)}</bdi>
        ))}
        {count > examples.length && <small>{t.import.andMore(count - examples.length)}</small>}
        {advice && <small>{advice}</small>}
        {examples[0] && <Choices note={examples[0].note} />}
      </div>
    </Notice>
  );
}

/** A cell that no spreadsheet runs as a formula. */
const cell = (value: string | number = ''): string =>
  `"${String(value)
    .replace(/^[=+\-@＝＋－＠]/, "'$&")
    .replaceAll('"', '""')}"`;

export function SaveRemarks(): JSX.Element {
  const [isBusy, setBusy] = useState(false);
  async function save(): Promise<void> {
    const { file, settings } = importState.get();
    if (!file || isBusy) return;
    setBusy(true);
    try {
      const { remarks = [] } = await requestPreview(file.bytes, { ...settings, remarks: true });
      const rows = remarks.map(({ line, sheet, severity, note }) => [
        line,
        sheet,
        t.import.severities[severity],
        noteText(note),
      ]);
      const lines = [t.import.remarkColumns, ...rows].map((row) => `${row.map(cell).join(',')}\r\n`);
      download('problems.csv', new Blob(['\ufeff', ...lines], { type: 'text/csv' }));
      if (remarks.length === REMARKS_MAX) toast(t.import.savedFirst(REMARKS_MAX));
    } catch (error) {
      toast(explain(toProblem(error)), 'bad');
    }
    setBusy(false);
  }
  return (
    <button type="button" aria-busy={isBusy} onClick={save}>
      {t.import.saveRemarks}
    </button>
  );
}
