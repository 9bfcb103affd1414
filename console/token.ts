import { createStore } from './store.js';

const KEY = 'lastunit.token';

/** Kept for this tab alone, and never put in a URL. */
export const token = createStore(sessionStorage.getItem(KEY) ?? '');
token.listeners.add((value) => sessionStorage.setItem(KEY, value));

/** Whether the page is asking for a token. */
export const askingForToken = createStore(false);

export type Role = 'read' | 'write' | 'admin';

const ROLES: Role[] = ['read', 'write', 'admin'];

/** What the service says of the token. Until it has answered, nothing is marked as out of reach. */
export const role = createStore<Role | undefined>(undefined);

export const lacks = (held: Role | undefined, needed: Role): boolean =>
  held !== undefined && ROLES.indexOf(held) < ROLES.indexOf(needed);

/** Counts the sign-outs. Whatever was read under a token is thrown away at the next one. */
export const signOuts = createStore(0);

export function signOut(): void {
  token.set('');
  role.set(undefined);
  signOuts.set(signOuts.get() + 1);
}
