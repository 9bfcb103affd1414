const PIECE_LENGTH = 32 * 1024;

/** An answer's body. A long one is several pieces of bytes, since Node keeps a text beside its bytes until it is sent. */
export type Pieces = (string | Buffer)[];

/**
 * A value's JSON, followed by `ending`. A batch's results can run to many megabytes, so they are written a few at a
 * time. As one text they would be copied several times over, faster than the garbage collector frees the copies.
 */
export function jsonPieces(value: unknown, ending = ''): Pieces {
  const results = (value as { results?: unknown } | undefined)?.results;
  if (!Array.isArray(results)) return [JSON.stringify(value) + ending];

  const pieces: Pieces = [];
  const others = JSON.stringify({ ...(value as object), results: undefined }).slice(1, -1);
  let text = `{${others}${others && ','}"results":[`;
  for (let at = 0, count = 1; at < results.length; ) {
    const some = JSON.stringify(results.slice(at, at + count));
    text += (at > 0 ? ',' : '') + some.slice(1, -1);
    at += count;
    count = some.length < PIECE_LENGTH ? count * 2 : Math.ceil(count / 2);
    if (text.length < PIECE_LENGTH) continue;
    pieces.push(Buffer.from(text));
    text = '';
  }
  return [...pieces, `${text}]}${ending}`];
}

export const bytesOf = (pieces: Pieces): number => pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
