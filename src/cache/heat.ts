import type { ItemRecord } from '../rules/records.js';
import type { UnitOfWork } from '../rules/unit-of-work.js';

const WINDOW_MS = 1000;

/**
 * Tells which items have been selling fast, over the last second or two. It goes by their versions, which count
 * every process's sales: where many queue for one lock, each of them sells slowly.
 */
export class Heat {
  /** Each item's version before the first sale that this process saw in the window. */
  private current = new Map<string, number>();
  private previous = new Map<string, number>();
  private sinceMs = performance.now();

  constructor(private readonly salesMin: number) {}

  note({ movements }: UnitOfWork): void {
    const ageMs = performance.now() - this.sinceMs;
    if (ageMs >= WINDOW_MS) {
      this.previous = ageMs < 2 * WINDOW_MS ? this.current : new Map();
      this.current = new Map();
      this.sinceMs += ageMs;
    }
    for (const { kind, item, version } of movements) {
      if (kind === 'deduct' && !this.current.has(item.key)) this.current.set(item.key, version - 1);
    }
  }

  isBusy({ key, version }: ItemRecord): boolean {
    return version - (this.previous.get(key) ?? this.current.get(key) ?? version) >= this.salesMin;
  }
}
