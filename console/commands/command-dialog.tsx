import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { newId, Problem } from '../api.js';
import { Dialog } from '../forms/dialog.js';
import { Notice, ProblemNotice } from '../parts/states.js';
import { toast } from '../parts/toast.js';
import { useStore } from '../store.js';
import { explain } from '../text/explain.js';
import { t } from '../text/language.js';
import { lacks, role } from '../token.js';
import { type Command, FORM_ROLES, type FormName, type Request } from './command.js';
import { type Answer, dispatch, forget, sending, unsettled } from './outbox.js';
import { Summary } from './summary.js';

interface CommandDialogProps {
  form: FormName;
  subject: string;
  /** Left out where the dialog only reviews a stored command. It gives nothing while the form is not ready. */
  request?(id: string): Request | undefined;
  hint?: string;
  /** False while the form is still reading what it needs. */
  ready?: boolean;
  close(): void;
  onDone?(): void;
  onRefused?(problem: Problem): void;
  children?: ComponentChildren;
}

function doneText({ form, changesNothing }: Command, { deduction }: Answer): string {
  if (changesNothing) return t.count.matches;
  return form === 'cancel' && deduction?.state === 'expired' ? t.cancel.hadExpired : t[form].done;
}

/** Refusals that mean something of their own in one form. */
const OWN_CODES: Record<string, string | undefined> = {
  'newItem version_mismatch': 'item_exists',
  'amend exceeds_deducted': 'cut_too_deep',
  'count insufficient_stock': 'below_held',
};

function inTermsOf(form: FormName, problem: Problem): Problem {
  const code = OWN_CODES[`${form} ${problem.code}`];
  return code ? new Problem({ code }) : problem;
}

/** The one way in which a form sends a command. While one is unsettled, its form offers nothing but that command. */
export function CommandDialog(props: CommandDialogProps): JSX.Element {
  const { form, subject, request, close, children } = props;
  const [{ ownId, problem }, setState] = useState<{ ownId?: string; problem?: Problem }>({});
  const find = (all: Command[]): Command | undefined =>
    all.find((each) => each.form === form && each.subject === subject);
  const pending = find(useStore(unsettled));
  const isBusy = useStore(sending).some((id) => id === pending?.id);
  const isOpen = useRef(true);
  const focused = useRef<Element | null>(null);
  const lastSeen = useRef(pending);
  useEffect(() => () => void Object.assign(isOpen, { current: false }), []);

  useLayoutEffect(() => {
    // Another tab, or a form that was closed, has settled this command. Its fields must not be sent anew.
    if (lastSeen.current && !pending && !focused.current) close();
    lastSeen.current = pending;
  }, [pending?.id]);
  useLayoutEffect(() => {
    if (!problem || isBusy) return;
    // Locking the fields took the focus from them.
    const target = pending ? document.querySelector('dialog [type=submit]') : focused.current;
    if (target instanceof HTMLElement) target.focus();
    focused.current = null;
  }, [problem, isBusy]);

  async function submit(): Promise<void> {
    const id = newId('console');
    const earlier = find(unsettled.get());
    const fresh = earlier || props.ready === false ? undefined : request?.(id);
    const command = earlier ?? (fresh && { ...fresh, id, form, subject, sentAtMs: Date.now() });
    if (!command || sending.get().includes(command.id)) return;
    focused.current = document.activeElement;
    setState({ ownId: fresh ? id : ownId });
    const outcome = await dispatch(command);
    if ('answer' in outcome) {
      toast(doneText(command, outcome.answer));
      if (!isOpen.current) return;
      close();
      if (fresh || command.id === ownId) props.onDone?.();
      return;
    }
    const refusal = inTermsOf(form, outcome.problem);
    const isSettled = !find(unsettled.get());
    if (isSettled && (!isOpen.current || !request)) {
      toast(`${t.unsettled.refused} ${explain(refusal)}`, 'bad');
      if (isOpen.current) close();
      return;
    }
    setState({ ownId: fresh ? id : ownId, problem: refusal });
    if (isSettled) props.onRefused?.(refusal);
  }

  const needed = FORM_ROLES[form];
  const isForbidden = lacks(useStore(role), needed);
  const isInDoubt = pending !== undefined && !isBusy;
  const isStored = pending !== undefined && pending.id !== ownId;
  const isSilent =
    ['no_answer', 'outcome_unknown'].includes(problem?.code ?? '') || (isForbidden && problem?.code === 'forbidden');
  return (
    <Dialog
      title={t[form].title}
      hint={isStored ? t.unsettled.hint : (props.hint ?? t[form].hint)}
      action={isInDoubt || isStored ? t.sendAgain : t[form].action}
      danger={form === 'cancel'}
      busy={isBusy}
      disabled={props.ready === false && !pending}
      submit={submit}
      close={close}
    >
      {isStored ? (
        <Summary command={pending} />
      ) : (
        children && <fieldset disabled={pending !== undefined}>{children}</fieldset>
      )}
      {isForbidden && <ProblemNotice problem={new Problem({ code: 'forbidden' })} needs={needed} />}
      {problem && !isSilent && <ProblemNotice problem={problem} needs={needed} />}
      {isInDoubt && (
        <Notice tone="warn">
          <p>{t.inDoubt}</p>
          {isStored && (
            <button type="button" onClick={() => confirm(t.unsettled.discardWarning) && forget(pending)}>
              {t.unsettled.discard}
            </button>
          )}
        </Notice>
      )}
    </Dialog>
  );
}
