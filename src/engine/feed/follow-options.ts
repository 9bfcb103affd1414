import { NAME_LENGTH_MAX } from '../../rules/limits.js';
import type { FeedEvent } from '../../rules/results.js';
import { invalid, isObject, validate } from '../../rules/validate.js';

export interface FollowOptions {
  /** The place is stored under this name. Of several processes with one name, one works at a time. */
  name: string;
  /** Ends the following, once the handler has returned. */
  signal?: AbortSignal;
  /** Where a name that is new starts. The default is `oldest`. */
  start?: 'oldest' | 'now';
  /** The most events in one call of the handler. The default is 1,000. */
  limit?: number;
  /**
   * Called when events after the place were dropped, where `follow` would otherwise reject with `cursor_expired`.
   * Once it resolves, following goes on from the oldest event.
   */
  onGap?(): unknown;
  /** Called once the name is stored, and then after each page and every few seconds. */
  onStatus?(status: FollowStatus): void;
}

export interface FollowStatus {
  /** False while another process works under the name. */
  active: boolean;
  /** How many events come after the place. */
  behind: number;
}

export type EventHandler = (events: FeedEvent[]) => unknown;

const NAME = new RegExp(`^[^\\p{Cc}\\p{Cs}]{1,${NAME_LENGTH_MAX}}$`, 'u');

export function checkFollow(options: FollowOptions, handler: EventHandler): void {
  if (!isObject(options)) throw invalid('', 'must be an object, such as { name }');
  const { name, signal, start, limit, onGap, onStatus, ...rest } = options;
  const [unknown] = Object.keys(rest);
  if (unknown) throw invalid(unknown, 'is not an option (known: name, signal, start, limit, onGap, onStatus)');
  if (typeof name !== 'string' || !NAME.test(name)) {
    throw invalid('name', `must be 1 to ${NAME_LENGTH_MAX} characters, with no control character`);
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'must be an AbortSignal');
  if (start !== undefined && start !== 'oldest' && start !== 'now') throw invalid('start', 'must be "oldest" or "now"');
  validate('events', { limit });
  for (const [field, value] of Object.entries({ onGap, onStatus, handler: handler ?? null })) {
    if (value !== undefined && typeof value !== 'function') throw invalid(field, 'must be a function');
  }
}
