import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Problem, send, toProblem } from '../api.js';
import { Notice } from '../parts/states.js';
import { explain } from '../text/explain.js';
import { t } from '../text/language.js';
import { askingForToken, token } from '../token.js';
import { Dialog } from './dialog.js';
import { Field } from './fields.js';

export function TokenForm(): JSX.Element {
  const [text, setText] = useState('');
  const [problem, setProblem] = useState<Problem>();
  const close = (): void => askingForToken.set(false);

  async function submit(): Promise<void> {
    const typed = text.trim();
    try {
      // A header cannot carry other characters.
      if (!/^[ -~]+$/.test(typed)) throw new Problem({ code: 'unauthorized' });
      await send('console/session', { headers: { authorization: `Bearer ${typed}` } });
      token.set(typed);
      close();
    } catch (error) {
      setProblem(toProblem(error));
    }
  }

  return (
    <Dialog title={t.token.title} hint={t.token.hint} action={t.token.action} submit={submit} close={close}>
      <Field label={t.token.label} value={text} set={setText} secret required autofocus />
      {problem && (
        <Notice tone="bad">
          <p>{problem.code === 'unauthorized' ? t.token.wrong : explain(problem)}</p>
        </Notice>
      )}
    </Dialog>
  );
}
