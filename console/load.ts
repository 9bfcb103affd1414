import { useEffect, useState } from 'preact/hooks';
import { Problem, read, toProblem } from './api.js';
import { answers } from './commands/outbox.js';
import { useStore } from './store.js';
import { askingForToken, token } from './token.js';

export interface Loaded<Data> {
  /** The last answer, which stays while the next is on its way so that the page does not flicker. */
  data: Data | undefined;
  problem: Problem | undefined;
  /** True until the path now asked for has answered. */
  pending: boolean;
  /** The `revision` at which `data` was asked for. */
  revision: number | undefined;
  reload(): void;
}

export interface LoadOptions {
  /** Reads again this long after each answer, while the tab is in view. */
  everyMs?: number;
  /** Reads again when this changes. */
  revision?: number;
}

/** A figure that is being read again is marked as old if its answer takes longer than this. */
const FRESH_MS = 3000;

export function useLoad<Data>(path: string, { everyMs, revision }: LoadOptions = {}): Loaded<Data> {
  const [state, setState] = useState<{ path?: string; data?: Data; problem?: Problem; revision?: number }>({});
  const [reloads, setReloads] = useState(0);
  const currentToken = useStore(token);
  const commandsAnswered = useStore(answers);

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const later = (): void => {
      if (everyMs)
        timer = window.setTimeout(() => (document.hidden || askingForToken.get() ? later() : load()), everyMs);
    };
    const load = async (): Promise<void> => {
      const late = new Problem({ code: 'no_answer' });
      const markOld = (): void => setState((old) => (old.path === path && old.data ? { ...old, problem: late } : old));
      timer = window.setTimeout(markOld, FRESH_MS);
      try {
        const data = await read<Data>(path, stop.signal).finally(() => clearTimeout(timer));
        if (stop.signal.aborted) return;
        setState({ path, data, revision });
      } catch (error) {
        if (stop.signal.aborted) return;
        const problem = toProblem(error);
        const locked = problem.code === 'unauthorized';
        setState((old) => ({ ...old, path, problem, data: old.path === path && !locked ? old.data : undefined }));
        if (locked) return;
      }
      later();
    };
    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, everyMs, revision, reloads, currentToken, commandsAnswered]);

  return {
    data: state.data,
    problem: state.problem,
    pending: state.path !== path,
    revision: state.revision,
    reload: () => setReloads((count) => count + 1),
  };
}
