/** A name in a MySQL statement, quoted or not. */
export const NAME = '(?:`(?:[^`]|``)+`|"[^"]+"|[\\p{L}\\p{N}_$]+)';

export const unquoted = (name: string): string => (/^["`]/.test(name) ? name.slice(1, -1).replaceAll('``', '`') : name);

/** Whether two names of a table or a database mean the same one to a server. */
export type SameName = (a: string, b: string | undefined) => boolean;

export const sameInAnyCase: SameName = (a, b) => a.toLowerCase() === b?.toLowerCase();
