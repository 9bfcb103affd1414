import type { Command } from '../rules/decide.js';
import type { JournalRecord } from '../rules/fold.js';
import { QUANTITY_MAX } from '../rules/limits.js';
import type { ItemRecord } from '../rules/records.js';
import type { UnitOfWork } from '../rules/unit-of-work.js';
import type { Counter } from './counter.js';
import { Heat } from './heat.js';

/** Decides which items Redis counts, and turns a batch of their deductions into a journal. */
export class CacheTier {
  /** The items that had an epoch when last seen. A wrong guess costs one round trip. */
  private cached = new Set<string>();
  private readonly heat: Heat;

  constructor(
    private readonly counter: Counter,
    busyPerSecond: number,
  ) {
    this.heat = new Heat(busyPerSecond);
  }

  /** Whether to try the fast path with a batch. */
  admits(commands: Command[]): boolean {
    const fits = (command: Command): boolean =>
      command.type === 'deduct' &&
      command.holdSeconds === null &&
      !command.details?.from &&
      !command.details?.shipLater &&
      command.lines.every(({ key }) => this.cached.has(key));
    return this.counter.healthy && commands.every(fits);
  }

  /** Replaces the guess at which items have an epoch. */
  observe(keys: string[]): void {
    this.cached = new Set(keys);
  }

  /**
   * Takes a decided unit of work's units in Redis, and renumbers them after those that others took.
   * The items are locked shared. `undefined` sends the batch down the ordinary path.
   */
  async take(unit: UnitOfWork): Promise<JournalRecord[] | undefined> {
    const entries = new Map<ItemRecord, JournalRecord & { available: number }>();
    for (const { item, kind, ref, serial, atMs, availableBefore, availableAfter } of unit.movements) {
      if (kind !== 'deduct' || serial === null || item.epoch === null) return undefined;
      if (serial + availableBefore > QUANTITY_MAX) return undefined;
      const { key, sku, location } = item;
      const entry = entries.get(item) ?? { key, sku, location, serial, atMs, sales: [], available: availableBefore };
      entry.sales.push([ref, availableBefore - availableAfter]);
      entries.set(item, entry);
    }
    if (entries.size === 0) return unit.changedDeductions.size === 0 ? [] : undefined;
    const takenBefore = await this.counter.take(
      [...entries].map(([item, { available }]) => ({
        epoch: String(item.epoch),
        quantity: available - item.available,
        available,
      })),
    );
    if (!takenBefore) return undefined;
    const journal = [...entries.values()];
    const offsets = new Map(journal.map(({ key }, index) => [key, takenBefore[index] ?? 0]));
    this.heat.note(unit, offsets);
    for (const entry of journal) entry.serial += offsets.get(entry.key) ?? 0;
    for (const { lines } of unit.changedDeductions.keys())
      for (const line of lines) line.serial += offsets.get(line.key) ?? 0;
    return journal;
  }

  /** Takes note of sales that neither `take` nor `seed` has seen, lest they pass for another process's. */
  noteOwnSales(unit: UnitOfWork): void {
    this.heat.note(unit);
  }

  /** Gives a new epoch to each changed item that is busy. The items are locked exclusively, and folded. */
  async seed(unit: UnitOfWork): Promise<void> {
    this.heat.note(unit);
    for (const key of unit.items.keys()) this.cached.delete(key);
    // Redis counts down to 0 and knows no floor.
    const busy = [...unit.changedItems.keys()].filter(
      (item) => item.available > 0 && item.floor <= 0 && this.heat.isBusy(item),
    );
    if (busy.length === 0 || !this.counter.healthy) return;
    const epochs = await this.counter.seed(busy.length);
    busy.forEach((item, index) => {
      item.epoch = epochs?.[index] ?? null;
      if (item.epoch !== null) this.cached.add(item.key);
    });
  }

  close(): void {
    this.counter.close();
  }
}
