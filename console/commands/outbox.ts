import type { DeductionSuccess, Success } from '../../src/rules/results.js';
import { type Problem, post, toProblem } from '../api.js';
import { createStore } from '../store.js';
import type { Command } from './command.js';

// A command is stored before it is sent, and stays until the service says what became of it. So it outlives its
// form, a reload and a closed tab, and a second try is always the same request under the same id.

/** Several services may share an origin behind one proxy. Each command has a key, so that tabs lose none. */
const KEY_PREFIX = `lastunit.unsettled.${location.pathname}.`;

const UNKNOWN = ['no_answer', 'outcome_unknown', 'internal'];
/** These turn a try away before it is looked at, so they say nothing of an earlier one. */
const TURNED_AWAY = ['unauthorized', 'forbidden', 'overloaded', 'unavailable', 'request_timeout', 'not_found'];

const stored = (): Command[] =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(KEY_PREFIX))
    .map((key): Command => JSON.parse(localStorage.getItem(key) as string))
    .sort((a, b) => a.sentAtMs - b.sentAtMs);

/** The commands that may or may not have been applied, in any tab of this browser. */
export const unsettled = createStore(stored());
addEventListener('storage', () => unsettled.set(stored()));

/** The ids of those that this tab is waiting for. */
export const sending = createStore<string[]>([]);

/** Counts the answers, so that every figure on the page is read again after one. */
export const answers = createStore(0);

export function forget({ id }: Command): void {
  localStorage.removeItem(KEY_PREFIX + id);
  unsettled.set(stored());
}

export type Answer = Success & Partial<DeductionSuccess>;
export type Outcome = { answer: Answer } | { problem: Problem };

export async function dispatch(command: Command): Promise<Outcome> {
  const isRetry = unsettled.get().some(({ id }) => id === command.id);
  localStorage.setItem(KEY_PREFIX + command.id, JSON.stringify(command));
  sending.set([...sending.get(), command.id]);
  unsettled.set(stored());
  try {
    const answer = await post<Answer>(command.path, command.body);
    forget(command);
    return { answer };
  } catch (error) {
    const problem = toProblem(error);
    if (!UNKNOWN.includes(problem.code) && !(isRetry && TURNED_AWAY.includes(problem.code))) forget(command);
    return { problem };
  } finally {
    sending.set(sending.get().filter((id) => id !== command.id));
    answers.set(answers.get() + 1);
  }
}
