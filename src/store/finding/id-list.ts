// A list of ids as one text: a line for the start that they share, and then a line for the rest of each.
// No id has a control character. Order numbers shrink to a fraction, so that a rush's list still fits in its page.

export function packIds(ids: readonly string[]): string {
  let start = ids[0] ?? '';
  for (const id of ids) while (!id.startsWith(start)) start = start.slice(0, -1);
  // Half of a surrogate pair cannot be stored.
  if (!start.isWellFormed()) start = start.slice(0, -1);
  return `${start}\n${ids.map((id) => id.slice(start.length)).join('\n')}`;
}

export function unpackIds(text: string): string[] {
  const [start, ...rests] = text.split('\n');
  return rests.map((rest) => start + rest);
}
