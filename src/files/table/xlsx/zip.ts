import { crc32 } from 'node:zlib';
import { type Entry, fromBufferPromise } from 'yauzl';
import { LastunitError } from '../../../rules/errors.js';
import { XLSX_PARTS_MAX, XLSX_UNZIPPED_BYTES_MAX } from '../../limits.js';
import { note } from '../../notes/causes.js';
import { invalidFile, tooLarge } from '../../notes/error.js';

export interface Zip {
  has(name: string): boolean;
  size(name: string): number;
  text(name: string): AsyncIterable<string>;
}

export function damaged(cause: unknown): LastunitError {
  if (cause instanceof LastunitError) return cause;
  return invalidFile(note('damaged', (cause instanceof Error ? cause.message : String(cause)).slice(0, 200)));
}

/** Judges the size by the zip's directory, before anything is inflated. A part that outgrows its entry there fails. */
export async function openZip(bytes: Buffer): Promise<Zip> {
  const zip = await fromBufferPromise(bytes, { validateEntrySizes: true });
  if (zip.entryCount > XLSX_PARTS_MAX) throw tooLarge('parts', XLSX_PARTS_MAX);
  const entries = new Map<string, Entry>();
  let unzipped = 0;
  for await (const entry of zip.eachEntry()) {
    entries.set(entry.fileName.toLowerCase(), entry);
    unzipped += entry.uncompressedSize;
  }
  if (unzipped > XLSX_UNZIPPED_BYTES_MAX) throw tooLarge('unzipped', XLSX_UNZIPPED_BYTES_MAX);
  return {
    has: (name) => entries.has(name.toLowerCase()),
    size: (name) => entries.get(name.toLowerCase())?.uncompressedSize ?? 0,
    async *text(name) {
      const entry = entries.get(name.toLowerCase());
      if (!entry) throw new Error(`it has no ${name}`);
      const decoder = new TextDecoder('utf-8', { fatal: true });
      let checksum = 0;
      for await (const chunk of await zip.openReadStreamPromise(entry)) {
        checksum = crc32(chunk, checksum);
        yield decoder.decode(chunk, { stream: true });
      }
      if (checksum !== entry.crc32) throw new Error(`the checksum of ${name} is wrong`);
    },
  };
}
