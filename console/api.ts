import type { RefusalReason } from '../src/rules/results.js';
import { askingForToken, token } from './token.js';

const TIMEOUT_MS = 40_000;

/** A refusal or an error from the service, or the code `no_answer` if none came. */
export class Problem extends Error {
  readonly code: string;
  readonly fields: object;

  constructor(fields: { code: string; message?: string }) {
    super(fields.message);
    this.code = fields.code;
    this.fields = fields;
  }

  /** The details of a refusal, for a `switch` on its code. */
  get refusal(): RefusalReason {
    return this.fields as RefusalReason;
  }
}

export const toProblem = (error: unknown): Problem =>
  error instanceof Problem ? error : new Problem({ code: 'no_answer' });

/** Gives a successful response, and throws a Problem for any other that the service sent. */
export async function send(path: string, init: RequestInit): Promise<Response> {
  const sent = token.get();
  const headers = new Headers(init.headers);
  if (sent && !headers.has('authorization')) headers.set('authorization', `Bearer ${sent}`);
  const response = await fetch(path, { cache: 'no-store', ...init, headers });
  if (response.ok) return response;
  if (response.status === 401 && sent === token.get()) askingForToken.set(true);
  // Any other error page is a proxy's, which cannot say what the service did.
  const ours = response.headers.get('content-type')?.startsWith('application/problem+json');
  throw new Problem(ours ? await response.json() : { code: 'no_answer' });
}

export async function read<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  return (await send(path, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout })).json();
}

export async function post<Answer>(path: string, body: object): Promise<Answer> {
  const response = await send(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return response.json();
}

export const itemPath = (sku: string): string => `v1/stock/${encodeURIComponent(sku)}`;
export const totalPath = (sku: string): string => `v1/totals/${encodeURIComponent(sku)}`;
export const deductionPath = (id: string): string => `v1/deductions/${encodeURIComponent(id)}`;

/** `crypto.randomUUID` is missing from pages served over plain HTTP. */
export function newId(prefix: string): string {
  const [random = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return `${prefix}-${random.toString(36)}`;
}
