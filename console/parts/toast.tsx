import type { JSX } from 'preact';
import { createStore, useStore } from '../store.js';
import { Icon } from './icon.js';

const SHOWN_MS = 4000;
const BAD_SHOWN_MS = 12_000;

const message = createStore<{ text: string; tone: 'good' | 'bad' } | undefined>(undefined);
let timer: number | undefined;

export function toast(text: string, tone: 'good' | 'bad' = 'good'): void {
  clearTimeout(timer);
  message.set({ text, tone });
  timer = window.setTimeout(() => message.set(undefined), tone === 'bad' ? BAD_SHOWN_MS : SHOWN_MS);
}

export function Toast(): JSX.Element {
  const shown = useStore(message);
  return (
    <div class="toast" aria-live="polite">
      {shown && (
        <p>
          <Icon name={shown.tone === 'good' ? 'check' : 'alert'} />
          <bdi>{shown.text}</bdi>
        </p>
      )}
    </div>
  );
}
