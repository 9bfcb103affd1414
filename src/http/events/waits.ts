import type { ServerResponse } from 'node:http';
import type { Stock } from '../../engine/stock.js';
import type { CallOptions } from '../../rules/api.js';
import type { EventsRequest } from '../../rules/requests.js';
import type { EventPage } from '../../rules/results.js';

/** The requests that wait for an event. A wait ends early when its caller leaves, or the service shuts down. */
export class EventWaits {
  readonly #waits = new Set<AbortController>();
  #ended = false;

  async read(stock: Stock, request: EventsRequest, options: CallOptions, response: ServerResponse): Promise<EventPage> {
    const wait = new AbortController();
    if (this.#ended) wait.abort();
    this.#waits.add(wait);
    response.once('close', () => wait.abort());
    try {
      return await stock.events(request, { ...options, signal: wait.signal });
    } catch (error) {
      if (!wait.signal.aborted) throw error;
      return await stock.events({ ...request, waitMs: 0 }, options);
    } finally {
      this.#waits.delete(wait);
    }
  }

  end(): void {
    this.#ended = true;
    for (const wait of this.#waits) wait.abort();
  }
}
