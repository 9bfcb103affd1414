import type { ItemRecord } from '../rules/records.js';
import type { UnitOfWork } from '../rules/unit-of-work.js';

const WINDOW_MS = 1000;

/** What this process has seen of one item's sales in a window of time. */
interface Sales {
  /** The item's version before the first of them. */
  version: number;
  /** The number that the next unit gets if no other process sells one first. */
  nextSerial: number;
  /** Whether another process did. */
  shared: boolean;
}

/**
 * Tells which items several processes have been selling fast, over the last second or two. The pace goes by versions,
 * which count every process's sales: where many queue for one lock, each of them sells slowly. A process that sells
 * alone waits for nobody's lock, so Redis could only slow it down.
 */
export class Heat {
  private current = new Map<string, Sales>();
  private previous = new Map<string, Sales>();
  private sinceMs = performance.now();

  constructor(private readonly salesMin: number) {}

  /** `offsets` are what Redis added to each item's serial numbers. */
  note({ movements }: UnitOfWork, offsets?: Map<string, number>): void {
    const ageMs = performance.now() - this.sinceMs;
    if (ageMs >= WINDOW_MS) {
      this.previous = ageMs < 2 * WINDOW_MS ? this.current : new Map();
      this.current = new Map();
      this.sinceMs += ageMs;
    }
    for (const { kind, item, version, serial, availableBefore, availableAfter } of movements) {
      let sales = this.current.get(item.key);
      if (!sales && kind === 'deduct') {
        sales = {
          version: version - 1,
          nextSerial: this.previous.get(item.key)?.nextSerial ?? Infinity,
          shared: false,
        };
        this.current.set(item.key, sales);
      }
      if (!sales || serial === null) continue;
      const first = serial + (offsets?.get(item.key) ?? 0);
      sales.shared ||= first > sales.nextSerial;
      sales.nextSerial = first + availableBefore - availableAfter;
    }
  }

  isBusy({ key, version }: ItemRecord): boolean {
    if (this.salesMin === 0) return true;
    const [previous, current] = [this.previous.get(key), this.current.get(key)];
    const since = previous ?? current;
    return (
      since !== undefined && (since.shared || current?.shared === true) && version - since.version >= this.salesMin
    );
  }
}
