import { STATUS_CODES } from 'node:http';
import { LastunitError } from '../../rules/errors.js';
import type { BatchEntry, Failure } from '../../rules/results.js';

export const PROBLEM_TYPE = 'application/problem+json';

/** Every other code is a refusal, which is 409. */
const STATUSES = new Map([
  ['invalid_request', 400],
  ['unauthorized', 401],
  ['forbidden', 403],
  ['unknown_deduction', 404],
  ['not_found', 404],
  ['request_timeout', 408],
  ['cursor_expired', 410],
  ['too_large', 413],
  ['id_reused', 422],
  ['internal', 500],
  ['overloaded', 503],
  ['unavailable', 503],
  ['outcome_unknown', 503],
]);

export const statusOf = (code: string): number => STATUSES.get(code) ?? (code.startsWith('invalid_') ? 400 : 409);

/** RFC 9457's members, beside the fields that the library gives. */
export function problemBody(status: number, failure: Failure): string {
  const title = STATUS_CODES[status];
  return JSON.stringify({ type: 'about:blank', title, status, detail: failure.message, ...failure });
}

/** A client of the first release takes any code that it does not know for a refusal, so these travel as `unavailable`. */
export function onTheWire<Entry extends BatchEntry>(entry: Entry): Entry | Failure {
  if (entry.ok || (entry.code !== 'corrupt' && entry.code !== 'misconfigured')) return entry;
  return { ok: false, code: 'unavailable', message: entry.message, cause: entry.code };
}

/** What a caller is told of something thrown. */
export function failureOf(error: unknown): Failure {
  if (error instanceof LastunitError) {
    const { code, message, field } = error;
    // These are faults of the service's own set-up, found before anything was done.
    if (code === 'schema_mismatch' || code === 'invalid_config') return { ok: false, code: 'unavailable', message };
    return onTheWire({ ok: false, code, message, field });
  }
  const { statusCode = 500, message = '' } = error as { statusCode?: number; message?: string };
  if (statusCode === 413) return { ok: false, code: 'too_large', message };
  if (statusCode === 404) return { ok: false, code: 'not_found', message };
  if (statusCode < 500) return { ok: false, code: 'invalid_request', message };
  return { ok: false, code: 'internal', message: 'The service failed. Its log has the cause, under this request id' };
}
