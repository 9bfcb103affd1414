import { PAGE_ITEMS_MAX } from '../rules/limits.js';
import type { Page } from '../rules/results.js';

/** Reads page after page, until the last or until it has given `limit` entries. */
export async function* pagesOf<Entry>(
  read: (page: { cursor: string | undefined; limit: number }) => Promise<Page<Entry> | undefined>,
  limit: number = Number.POSITIVE_INFINITY,
): AsyncGenerator<Entry[]> {
  let left = limit;
  let cursor: string | undefined;
  do {
    const page = await read({ cursor, limit: Math.min(left, PAGE_ITEMS_MAX) });
    if (!page) return;
    yield page.items;
    left -= page.items.length;
    cursor = page.next ?? undefined;
  } while (cursor && left > 0);
}

/** Each entry as lines of text, or a sentence if there are none. */
export async function* textOf<Entry>(
  pages: AsyncIterable<Entry[]>,
  linesOf: (entry: Entry) => string[],
  none: string,
): AsyncGenerator<string> {
  let any = false;
  for await (const page of pages) {
    any ||= page.length > 0;
    yield page
      .flatMap(linesOf)
      .map((line) => `${line}\n`)
      .join('');
  }
  if (!any) yield `${none}\n`;
}
