import { LastunitError } from '../../rules/errors.js';
import { eventView } from '../../rules/events.js';
import { PAGE_ITEMS_DEFAULT } from '../../rules/limits.js';
import type { EventsRequest } from '../../rules/requests.js';
import type { EventPage } from '../../rules/results.js';
import { invalid } from '../../rules/validate.js';
import { readEvents, readExtent } from '../../store/events.js';
import type { Context } from '../context.js';
import { Head } from './head.js';

/** The pause between looks while a reader waits. It bounds what readers cost a rush, and how late they hear. */
const WAITING_PAUSE_MS = 60;
/** The same for readers that do not wait, so that one who asks in a loop cannot have each commit numbered alone. */
const ASKING_PAUSE_MS = 10;

function expired(problem: string): LastunitError {
  const advice = 'Take a new cursor with "now", list the items again, and go on from that cursor';
  return new LastunitError('cursor_expired', `${problem}. ${advice}`, { field: 'cursor' });
}

/** Reads pages of events, and waits for them. */
export class EventReader {
  readonly head: Head;
  /** Once it is set, nobody waits any longer. */
  stopped = false;

  constructor(private readonly context: Context) {
    this.head = new Head(context);
  }

  /** Takes a valid request. It holds no connection while it waits, and stops waiting at `untilMs` or on the signal. */
  async read(request: EventsRequest, untilMs: number, signal?: AbortSignal): Promise<EventPage> {
    const { cursor, limit = PAGE_ITEMS_DEFAULT } = request;
    const { head } = this;
    const { pools, store } = this.context;
    const leftMs = (): number => (this.stopped || signal?.aborted ? 0 : untilMs - performance.now());
    const askingMs = store.flavor.oneWriter ? 0 : ASKING_PAUSE_MS;
    const look = (): Promise<void> => head.look(Math.max(askingMs, Math.min(WAITING_PAUSE_MS, leftMs())));

    let after = await this.placeOf(cursor, askingMs);
    // A reader that waits takes what is known. One that does not must see all that was committed before its call.
    if (cursor !== 'now' && after + (leftMs() > 0 ? 1 : limit) > head.newest) await look();
    for (;;) {
      if (after > head.newest) throw expired('The cursor is past the newest event. Was the database restored?');
      const last = Math.min(head.newest, after + limit);
      const events = last > after ? await readEvents(pools.reads, store, after, last) : [];
      if (events.length > 0) {
        const items = events.map((event, index) => eventView(event, after + index + 1));
        return { items, next: String(after + items.length) };
      }
      const dropped = last > after ? (await readExtent(pools.reads, store)).dropped : 0;
      if (dropped > after) {
        if (cursor !== undefined) throw expired('Events after the cursor were older than eventDays, and are gone');
        after = dropped;
        if (after <= head.newest) continue;
      } else if (leftMs() <= 0) return { items: [], next: String(after) };
      await look();
    }
  }

  /** The number of the event that the cursor stands after. */
  private async placeOf(cursor: string | undefined, askingMs: number): Promise<number> {
    if (cursor === undefined) return 0;
    if (cursor === 'now') return this.head.look(askingMs).then(() => this.head.newest);
    if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
    throw invalid('cursor', 'must be "now", the cursor of an event, or the "next" value of the page before');
  }
}
