import { open } from 'node:fs/promises';
import { CSV_BYTES_MAX, FILE_LINES_MAX, XLSX_BYTES_MAX } from '../limits.js';
import { type Note, note } from '../notes/causes.js';
import { invalidFile, tooLarge } from '../notes/error.js';

/** A path, or the bytes of a file. */
export type FileInput = string | Uint8Array;

export interface Progress {
  /** `read` counts bytes, `check` and `write` count rows, and `replay` counts orders. */
  phase: 'read' | 'check' | 'write' | 'replay';
  done: number;
  /** 0 where it is not known, as for a pipe. */
  total: number;
}

export interface Source {
  format: 'csv' | 'xlsx';
  chunks: AsyncIterable<Uint8Array>;
  close(): Promise<void>;
}

const CHUNK_BYTES = 64 * 1024;
const LINE_FEED = 10;
const ZIP_MARK = 'PK\x03\x04';

/** Names the kinds of file that people take for a spreadsheet, by their first bytes. */
function unreadableKind(start: string, encoding: string | undefined): Note | undefined {
  if (start.startsWith('\xd0\xcf\x11\xe0')) return note('oldWorkbook');
  if (start.startsWith('%PDF-')) return note('pdf');
  if (/^(\xef\xbb\xbf)?\s*(<(!doctype|\?xml|html|head|meta|style|body|div|table)\b|MIME-Version:)/i.test(start)) {
    return note('markup');
  }
  if (encoding === undefined && start.startsWith('\xff\xfe')) return note('utf16', 'utf-16le');
  if (encoding === undefined && start.startsWith('\xfe\xff')) return note('utf16', 'utf-16be');
  return undefined;
}

/** Opens a file to be parsed once, so that it may be a pipe, and what was checked is what is written. */
export async function openSource(
  file: FileInput,
  { encoding, onProgress }: { encoding?: string; onProgress?: (progress: Progress) => void },
): Promise<Source> {
  const { size, read, close } = typeof file === 'string' ? await openPath(file) : openBytes(file);
  try {
    const first = await read();
    const start = Buffer.from(first.subarray(0, 256)).toString('latin1');
    const kind = unreadableKind(start, encoding);
    if (kind) throw invalidFile(kind);
    const format = start.startsWith(ZIP_MARK) ? 'xlsx' : 'csv';
    const bytesMax = format === 'xlsx' ? XLSX_BYTES_MAX : CSV_BYTES_MAX;
    if (format === 'csv' && size > FILE_LINES_MAX && size <= bytesMax) await checkLineCount(read, size);

    async function* chunks(): AsyncGenerator<Uint8Array> {
      let done = 0;
      for (let chunk = first; chunk.length > 0; chunk = await read()) {
        done += chunk.length;
        if (Math.max(size, done) > bytesMax) throw tooLarge(`${format}Bytes`, bytesMax);
        yield chunk;
        onProgress?.({ phase: 'read', done, total: size });
      }
    }
    return { format, chunks: chunks(), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Counting line ends takes a small part of the time that parsing up to the limit would. */
async function checkLineCount(read: Reader['read'], size: number): Promise<void> {
  let lines = 0;
  for (let position = 0; position < size; position += CHUNK_BYTES) {
    const chunk = await read(position);
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) lines++;
    if (lines > FILE_LINES_MAX) throw tooManyLines();
  }
}

export const tooManyLines = (): Error => tooLarge('lines', FILE_LINES_MAX);

interface Reader {
  size: number;
  /** The next bytes, and none at the end. Reading at a position does not move on. */
  read(position?: number): Promise<Uint8Array>;
  close(): Promise<void>;
}

async function openPath(path: string): Promise<Reader> {
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw invalidFile(error.code === 'ENOENT' ? note('missingFile', path) : note('unreadable', path, error.message));
  };
  const handle = await open(path).catch(unreadable);
  return {
    size: (await handle.stat()).size,
    read: async (position) => {
      const { buffer, bytesRead } = await handle
        .read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position })
        .catch(unreadable);
      return buffer.subarray(0, bytesRead);
    },
    close: () => handle.close(),
  };
}

function openBytes(bytes: Uint8Array): Reader {
  let end = 0;
  return {
    size: bytes.length,
    read: async (position) => {
      // A service that is reading an upload must go on answering its other requests.
      await new Promise(setImmediate);
      const start = position ?? end;
      if (position === undefined) end += CHUNK_BYTES;
      return bytes.subarray(start, start + CHUNK_BYTES);
    },
    close: async () => {},
  };
}
