import type { IncomingMessage } from 'node:http';
import { LastunitError } from '../../rules/errors.js';
import { BODY_BYTES_MAX } from '../../rules/limits.js';

/** Room for two of the largest bodies. In memory, a body and its answer take some ten times its size. */
const LARGE_BYTES_MAX = 2 * BODY_BYTES_MAX + 64 * 1024;
/** The rest is kept for small requests, so that large ones never keep a sale out. */
const BYTES_MAX = LARGE_BYTES_MAX + 2 * 1024 * 1024;
export const SMALL_REQUEST_BYTES_MAX = 64 * 1024;
/** An upload that has sent nothing for this long gives up its room to any request that needs it. */
const STALLED_MS = 2000;
/** What a request costs before its body, so that small ones are bounded too. */
const REQUEST_BYTES = 1024;
const NO_BODY = Buffer.alloc(0);

/** One request's share of the intake. */
export interface Share {
  bytes: number;
}

/** A body that is still arriving. */
interface Upload {
  share: Share;
  heardAtMs: number;
  fail(error: unknown): void;
}

export const overloaded = (): Error =>
  new LastunitError('overloaded', 'The service is working on too many requests. Nothing was done, so try again');
const tooLarge = (): Error => new LastunitError('too_large', `The body is over the limit of ${BODY_BYTES_MAX} bytes`);

/** Reads bodies, and bounds the bytes of all the requests that are not yet answered, and with them the memory. */
export class Intake {
  #bytes = 0;
  readonly #uploads = new Set<Upload>();

  /** Calls exactly one of `onBody` and `onError`. Either way, the caller releases the share once it has answered. */
  admit(raw: IncomingMessage, share: Share, onBody: (body: Buffer) => void, onError: (error: unknown) => void): void {
    if (Number(raw.headers['content-length']) > BODY_BYTES_MAX) onError(tooLarge());
    else if (!this.#take(share, REQUEST_BYTES)) onError(overloaded());
    else if (raw.method === 'POST') this.#read(raw, share, onBody, onError);
    else onBody(NO_BODY);
  }

  release(share: Share): void {
    this.#bytes -= share.bytes;
    share.bytes = 0;
  }

  // Bytes count as they arrive, so a caller that promises a large body and stalls keeps nobody out.
  #read(raw: IncomingMessage, share: Share, onBody: (body: Buffer) => void, onError: (error: unknown) => void): void {
    let chunks: Buffer[] | undefined = [];
    const fail = (error: unknown): void => {
      chunks = undefined;
      this.#uploads.delete(upload);
      this.release(share);
      onError(error);
    };
    const upload: Upload = { share, heardAtMs: performance.now(), fail };
    this.#uploads.add(upload);
    raw.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      upload.heardAtMs = performance.now();
      if (share.bytes + chunk.length > REQUEST_BYTES + BODY_BYTES_MAX) fail(tooLarge());
      else if (this.#take(share, chunk.length)) chunks.push(chunk);
      else fail(overloaded());
    });
    raw.on('error', () => chunks && fail(new LastunitError('invalid_request', 'The body did not arrive whole')));
    raw.on('end', () => {
      if (!chunks) return;
      const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
      chunks = undefined;
      this.#uploads.delete(upload);
      onBody(body);
    });
  }

  #take(share: Share, bytes: number): boolean {
    const isSmall = share.bytes + bytes <= SMALL_REQUEST_BYTES_MAX;
    const othersMax = (isSmall ? BYTES_MAX : LARGE_BYTES_MAX) - bytes;
    if (this.#bytes > othersMax) this.#dropUploads(othersMax, isSmall ? share.bytes + bytes : Infinity);
    if (this.#bytes > othersMax) return false;
    this.#bytes += bytes;
    share.bytes += bytes;
    return true;
  }

  /** Makes room by refusing the uploads that have stalled or hold more than `keptBytesMax`, oldest first. */
  #dropUploads(bytesMax: number, keptBytesMax: number): void {
    const stalledBeforeMs = performance.now() - STALLED_MS;
    for (const { share, heardAtMs, fail } of this.#uploads) {
      if (this.#bytes <= bytesMax) return;
      if (heardAtMs < stalledBeforeMs || share.bytes > keptBytesMax) fail(overloaded());
    }
  }
}
