import type { JSX } from 'preact';
import { setQuery } from '../route.js';
import { t } from '../text/language.js';
import { Icon } from './icon.js';

interface PagerProps {
  /** The cursors that led to the page in view. Nothing counts the rows, so the millionth costs what the first does. */
  trail: readonly string[];
  next: string | null;
  pending: boolean;
}

export function Pager({ trail, next, pending }: PagerProps): JSX.Element | null {
  if (trail.length === 0 && next === null) return null;
  const go = (to: string[]): void => setQuery({ page: to.join('.') });
  // aria-disabled keeps the keyboard's focus on a button that has reached the end.
  return (
    <div class="pager">
      <span class="muted">{t.page(trail.length + 1)}</span>
      <button type="button" aria-disabled={trail.length === 0} onClick={() => go(trail.slice(0, -1))}>
        <Icon name="left" />
        {t.previous}
      </button>
      <button type="button" aria-disabled={!next} onClick={() => next && !pending && go([...trail, next])}>
        {t.next}
        <Icon name="right" />
      </button>
    </div>
  );
}
