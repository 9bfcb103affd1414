import { createStore } from '../store.js';
import { en } from './en/index.js';
import { zh } from './zh/index.js';

type Language = 'en' | 'zh-CN';

const KEY = 'lastunit.language';

export const language = createStore<Language>('en');

/** The words of the chosen language. The whole page is drawn again when it changes. */
export let t: typeof en = en;

language.listeners.add((code) => {
  t = code === 'en' ? en : zh;
  document.documentElement.lang = code;
});
language.set((localStorage.getItem(KEY) ?? navigator.language).startsWith('zh') ? 'zh-CN' : 'en');
// Added last, so that only a choice is remembered and the browser's language rules until then.
language.listeners.add((code) => localStorage.setItem(KEY, code));
