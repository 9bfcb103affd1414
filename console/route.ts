import type { ItemRef } from '../src/rules/requests.js';
import { createStore } from './store.js';

export interface Route {
  page: string;
  query: URLSearchParams;
  /** Counts the pages that were opened. Changing a filter or turning a page is not another visit. */
  visit: number;
}

export type Query = Record<string, string | number | boolean | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

// Names go in the query, where any character is safe.
export const itemLink = ({ sku, location }: ItemRef): string => withQuery('#/item', { sku, location });
export const totalLink = (sku: string): string => withQuery('#/total', { sku });
export const deductionLink = (id: string): string => withQuery('#/deductions', { id });

const lastLists = new Map<string, string>();

/** The address of a list as its user last had it, with its filters and its page. */
export const listLink = (page: 'stock' | 'deductions'): string => lastLists.get(page) ?? `#/${page}`;

function current(visit: number): Route {
  const [name, ...search] = location.hash.slice('#/'.length).split('?');
  const [page, query] = [name || 'stock', new URLSearchParams(search.join('?'))];
  if (!query.has('id')) lastLists.set(page, withQuery(`#/${page}`, Object.fromEntries(query)));
  return { page, query, visit };
}

export const route = createStore(current(0));
addEventListener('hashchange', () => route.set(current(route.get().visit + 1)));

/** Changes a part of the address in place, so that Back leaves the page and does not undo a keystroke. */
export function setQuery(changes: Query): void {
  const { page, query, visit } = route.get();
  history.replaceState(history.state, '', withQuery(`#/${page}`, { ...Object.fromEntries(query), ...changes }));
  route.set(current(visit));
}

/** A cursor belongs to its filters, so a new filter starts at the first page. */
export const setFilter = (changes: Query): void => setQuery({ ...changes, page: undefined });

/** The cursors that led to the page in view. A cursor has no dot. */
export const trailOf = (query: URLSearchParams): string[] => query.get('page')?.split('.') ?? [];
