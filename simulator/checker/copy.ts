import type { FeedEvent, Item } from '../../dist/index.js';
import type { Storage } from '../database/storage.js';
import type { World } from '../world/world.js';
import type { Checker } from './checker.js';
import { agrees } from './model.js';
import { itemOf, levelAt } from './timeline.js';

const show = JSON.stringify;

/** A follower's copy of every item, built from events alone. Each event is checked as it comes. */
export class Copy {
  private readonly items = new Map<string, Item>();
  private readonly expired = new Set<string>();
  private readonly events: FeedEvent[] = [];

  constructor(
    private readonly world: World,
    private readonly checker: Checker,
  ) {}

  take(event: FeedEvent): void {
    const problem = this.problemOf(event);
    if (problem) this.world.fail('feed', `${show(event)} ${problem}`);
  }

  /** How it differs from the tables, if it does. */
  difference(storage: Storage): string | undefined {
    for (const { sku, location, version, available, held } of storage.committed('items').values()) {
      const [stored, copied] = [{ version, available, held }, this.items.get(`${sku}@${location}`)];
      if (!agrees(stored, copied)) return `${sku}@${location} is ${show(stored)}, and the follower has ${show(copied)}`;
    }
    for (const [id, { state }] of storage.committed('deductions')) {
      if (state === 'expired' && !this.expired.has(id)) return `The follower never heard that ${id} expired`;
    }
    return undefined;
  }

  private problemOf(event: FeedEvent): string | undefined {
    const { events, checker } = this;
    const earlier = events[Number(event.cursor) - 1];
    if (earlier) return agrees(earlier, event) ? undefined : `came before as ${show(earlier)}`;
    if (events.push(event) !== Number(event.cursor)) return `came after event ${events.length - 1}`;
    this.world.tally.paths.add('an event reaches the follower');
    if (event.type === 'deduction.expired') {
      if (this.expired.has(event.deductionId)) return 'was told twice';
      this.expired.add(event.deductionId);
      return checker.timeline.orderAt(event.deductionId)?.order.state === 'expired' ? undefined : 'did not happen';
    }
    if (event.type !== 'item.changed') return undefined;
    const name = `${event.item.sku}@${event.item.location}`;
    const known = this.items.get(name)?.version ?? 0;
    this.items.set(name, event.item);
    if (event.item.version <= known) return `came after version ${known}`;
    const level = levelAt(checker.timeline.levelsAt().get(name), event.item.version);
    if (!level || !agrees(itemOf(level), event.item)) return 'is not what was committed';
    for (let skipped = level.before; skipped && skipped.version > known; skipped = skipped.before) {
      if (checker.published.has(skipped)) return `came with no event for version ${skipped.version}`;
    }
    return undefined;
  }
}
