import { expect } from 'vitest';
import { partsOf, readLevels } from '../../dist/files/levels/read.js';

type File = string | Uint8Array;

export const bytes = (file: File) => (typeof file === 'string' ? Buffer.from(file) : file);

/** The rows of a file of stock levels, as [sku, location, onHand]. */
export async function levelsIn(file: File, options = {}) {
  const levels = await readLevels(bytes(file), options);
  return [...partsOf(levels)].flat().map(({ sku, location, quantity }) => [sku, location, quantity]);
}

/** The message with which a file is turned down. */
export async function problemIn(file: File, options = {}, code = 'invalid_file') {
  const error = await readLevels(bytes(file), options).catch((thrown) => thrown);
  expect(error).toMatchObject({ code });
  return error.message as string;
}
