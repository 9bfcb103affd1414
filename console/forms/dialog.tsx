import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../text/language.js';

interface DialogProps {
  title: string;
  hint: string;
  action: string;
  danger?: boolean;
  busy?: boolean;
  disabled?: boolean;
  submit(): void;
  close(): void;
  children?: ComponentChildren;
}

/** A command can take away the button that opened its form. The focus then goes to the page, and not to its very top. */
function keepFocusNear(opener: Element | null): void {
  const main = document.querySelector('main');
  const check = (): void => {
    if (opener?.isConnected && opener !== document.body && !opener.closest('dialog')) return;
    observer.disconnect();
    if (document.activeElement === document.body) main?.focus({ preventScroll: true });
  };
  const observer = new MutationObserver(check);
  observer.observe(document.body, { childList: true, subtree: true });
  addEventListener('focusin', () => observer.disconnect(), { once: true });
}

/** The browser's own modal dialog, which keeps the focus inside, closes on Escape and gives the focus back. */
export function Dialog(props: DialogProps): JSX.Element {
  const { title, hint, action, danger, busy, disabled, submit, close, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => {
      element?.close();
      keepFocusNear(document.activeElement);
    };
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit();
        }}
      >
        <div>
          <h2 id={titleId}>{title}</h2>
          <p class="muted">{hint}</p>
        </div>
        {children}
        <div class="actions">
          <button type="button" onClick={close}>
            {t.close}
          </button>
          <button type="submit" class={danger ? 'danger' : 'primary'} aria-busy={busy} aria-disabled={disabled}>
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}
