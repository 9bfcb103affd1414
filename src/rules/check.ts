import { LastunitError } from './errors.js';

export function invalid(field: string, problem: string): LastunitError {
  return new LastunitError('invalid_request', `${field || 'The request'} ${problem}`, { field });
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
