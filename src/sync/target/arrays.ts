// PostgreSQL's spelling of an array, such as {"a b",NULL}.
import { parseExact } from '../events/json.js';

const WITH_BOUNDS = /^(\[-?\d+:-?\d+])+=/;
const TOKEN = /"((?:[^"\\]|\\.)*)"|[{}]|[^{},"]+/gs;

/** A list, or the JSON text that a source gives for one. Nothing for text in PostgreSQL's own spelling. */
export function listIn(value: unknown): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  const isJson = typeof value === 'string' && value.startsWith('[') && !WITH_BOUNDS.test(value);
  return isJson ? (parseExact(value) as unknown[]) : undefined;
}

export function arrayText(list: readonly unknown[], textOf: (element: unknown) => string | null): string {
  const spelled = Array.from(list, (element) => {
    if (Array.isArray(element)) return arrayText(element, textOf);
    const text = textOf(element);
    return text === null ? 'NULL' : `"${text.replace(/["\\]/g, '\\$&')}"`;
  });
  return `{${spelled.join()}}`;
}

/** One text for two spellings of an array, given one for two spellings of an element. */
export function comparableArray(text: string, comparable: (element: string) => string | null): string {
  const tokens = [...text.matchAll(TOKEN)].map(([token, quoted]) => {
    if (quoted === undefined && /^([{}]|NULL)$/i.test(token)) return token.toUpperCase();
    return JSON.stringify(comparable(quoted?.replace(/\\(.)/gs, '$1') ?? token));
  });
  return tokens.join(' ');
}
