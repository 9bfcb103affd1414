import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from './caller.js';
import type { FeedEvent } from './checker/history.js';
import type { Shop } from './client.js';
import type { Random } from './random.js';

/** Reads the feed from its start, each page from any service, and writes every event into the history. */
export class Follower {
  private readonly events: FeedEvent[] = [];
  private cursor: string | undefined;

  constructor(private readonly caller: Caller) {
    caller.history.feeds.push(this.events);
  }

  async run(shop: Shop, random: Random): Promise<void> {
    while (shop.open) {
      await this.readPage(random.pick(shop.urls()), random.between(1, 1000), random.pick([0, 500]));
      await sleep(random.between(5, 60));
    }
  }

  /** Whether a reader that does not wait is told that there is no more. It is owed all that was committed before. */
  async hasCaughtUp(url: string): Promise<boolean> {
    return (await this.readPage(url, 1000, 0)) === 0;
  }

  /** Gives how many events came, if a page did. */
  private async readPage(url: string, limit: number, waitMs: number): Promise<number | undefined> {
    const query = `limit=${limit}&waitMs=${waitMs}${this.cursor === undefined ? '' : `&cursor=${this.cursor}`}`;
    const page = await this.caller.exchange<{ items?: FeedEvent[]; next: string }>(url, `events?${query}`);
    if (!page?.items) return undefined;
    this.events.push(...page.items);
    this.cursor = page.next;
    return page.items.length;
  }
}
