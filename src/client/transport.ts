import { StringDecoder } from 'node:string_decoder';
import { type Dispatcher, Pool } from 'undici';
import { LastunitError } from '../rules/errors.js';
import { PACKED_HEADER } from '../rules/packed-results.js';
import type { Failure } from '../rules/results.js';
import { isObject } from '../rules/validate.js';

export interface Exchange {
  path: string;
  /** Makes it a POST. */
  body?: string;
  /** How long the caller will wait. */
  remainingMs: number;
  /** Asks for a streamed answer, and hears each of its lines. */
  onLine?: (line: unknown) => void;
  /** Is given the way to end the request, just before it is written. */
  onStart?: (hangUp: () => void) => void;
}

export type Answer = { ok: true; value: unknown } | Failure;

/** The service gives up this much before the caller, so that "nothing was done" can still reach it. */
const marginMs = (remainingMs: number): number => Math.min(250, remainingMs / 5);

const WHOLE = { accept: 'application/json' };
const STREAMED = { accept: 'application/x-ndjson', [PACKED_HEADER]: '1' };

/** One try of one request. A failure is `outcome_unknown` unless it is certain that nothing was done. */
export class Transport {
  readonly #pool: Pool;
  readonly #origin: string;
  readonly #base: string;
  readonly #headers: Record<string, string>;

  constructor(url: string, token: string | undefined) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
      throw new LastunitError('invalid_config', 'url must be http://HOST:PORT or https://HOST, with a path at most');
    }
    if (token && /[^!-~]/.test(token)) throw new LastunitError('invalid_config', 'token must be ASCII, with no spaces');
    this.#origin = parsed.origin;
    this.#base = parsed.pathname.replace(/\/+$/, '');
    this.#headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
    this.#pool = new Pool(parsed.origin);
  }

  send({ path, body, remainingMs, onLine, onStart }: Exchange): Promise<Answer> {
    const request: Dispatcher.DispatchOptions = {
      method: body === undefined ? 'GET' : 'POST',
      path: this.#base + path,
      body,
      headers: {
        ...this.#headers,
        ...(onLine ? STREAMED : WHOLE),
        'lastunit-deadline-ms': String(Math.max(1, Math.floor(remainingMs - marginMs(remainingMs)))),
      },
      // By then the caller has given up. These only free the connection.
      headersTimeout: Math.ceil(remainingMs) * 2 + 1000,
      bodyTimeout: Math.ceil(remainingMs) * 2 + 1000,
    };
    return new Promise((resolve) => {
      const decoder = new StringDecoder();
      let [sent, status, text] = [false, 0, ''];
      this.#pool.dispatch(request, {
        onRequestStart: (controller) => {
          sent = true;
          onStart?.(() => controller.abort(new Error('The call was given up')));
        },
        onResponseStart: (_controller, statusCode) => {
          status = statusCode;
        },
        onResponseData: (_controller, chunk) => {
          text += decoder.write(chunk);
          if (!onLine || status !== 200 || !chunk.includes('\n')) return;
          const lines = text.split('\n');
          text = lines.pop() ?? '';
          for (const line of lines) onLine(JSON.parse(line));
        },
        onResponseEnd: () => resolve(this.#read(status, text)),
        onResponseError: (_controller, error) => {
          const cause = error.message || (error as NodeJS.ErrnoException).code;
          const message = `${sent ? 'No answer came from' : 'Could not connect to'} ${this.#origin}: ${cause}`;
          resolve({ ok: false, code: sent ? 'outcome_unknown' : 'unavailable', message });
        },
      });
    });
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  #read(status: number, text: string): Answer {
    const value = parseObject(text);
    if (value && status === 200) return { ok: true, value };
    if (value?.ok === false && typeof value.code === 'string' && status !== 500) return value as unknown as Failure;
    // A proxy's answer, or another program's. Only its outright rejections show that nothing was done.
    const message = `${this.#origin} answered with status ${status} and no result${status === 413 ? BODY_LIMIT : ''}`;
    const rejected = status >= 300 && status < 500 && status !== 408;
    return { ok: false, code: rejected ? (REJECTIONS[status] ?? 'invalid_config') : 'outcome_unknown', message };
  }
}

const BODY_LIMIT = '. A proxy in front of the service has a lower limit on bodies than its 8 MiB';

const REJECTIONS: Record<number, string> = {
  401: 'unauthorized',
  403: 'forbidden',
  413: 'too_large',
  429: 'overloaded',
};

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = text && JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
