import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { type Problem, toProblem } from '../api.js';
import { Opener } from '../commands/opener.js';
import { Icon } from '../parts/icon.js';
import { ProblemNotice } from '../parts/states.js';
import { Units } from '../parts/units.js';
import { loadSample } from '../sample.js';
import { t } from '../text/language.js';

export function Welcome({ addItem }: { addItem(): void }): JSX.Element {
  const [{ busy, problem }, setState] = useState<{ busy?: boolean; problem?: Problem }>({});
  useLayoutEffect(() => {
    document.title = 'lastunit';
  }, []);
  async function load(): Promise<void> {
    setState({ busy: true });
    await loadSample().then(
      () => location.assign('#/sale'),
      (error) => setState({ problem: toProblem(error) }),
    );
  }
  return (
    <section class="card welcome">
      <Units columns={12} total={48} left={1} />
      <h1>{t.welcome.title}</h1>
      <p class="muted">{t.welcome.hint}</p>
      <div class="actions">
        <button type="button" class="primary" aria-busy={busy} onClick={load}>
          <Icon name="bolt" />
          {t.welcome.sample}
        </button>
        <a class="button" href="#/import">
          <Icon name="upload" />
          {t.welcome.import}
        </a>
        <Opener form="newItem" icon="plus" open={addItem} />
      </div>
      {problem && <ProblemNotice problem={problem} needs="admin" />}
      <small>{t.welcome.note}</small>
    </section>
  );
}
