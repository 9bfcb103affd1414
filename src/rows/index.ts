export type { Executor } from '../db/orm/executor.js';
export { type ErrorCode, LastunitError } from '../rules/errors.js';
export type * from './api.js';
export { openRows } from './open.js';
