import type { ItemKey } from '../../rules/keys.js';
import type { LockSet } from '../../rules/lock-set.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import type { Decided, Entry } from './strategy.js';

/** After this many batches whose deductions were all new and all sold, the next is expected to be the same. */
const CALM_BATCHES_MIN = 4;
/** Only a rush on a few items makes the next confirmation or return predictable. */
const LIKELY_ITEMS_MAX = 4;

/** Whether a command names a stored deduction whose items are not known yet. */
export const lacksFootprint = ({ command, footprint }: Entry): boolean =>
  !footprint && 'deductionId' in command && command.type !== 'deduct';

/** What recent batches suggest about the next, to save reads. A wrong guess costs a second start, and nothing else. */
export class Speculation {
  private calmBatches = 0;
  /** The items of the deductions that were last named by id alone. */
  private likelyItems: ItemKey[] = [];

  get expectsNewIds(): boolean {
    return this.calmBatches >= CALM_BATCHES_MIN;
  }

  withLikelyItems(locks: LockSet, entries: readonly Entry[]): LockSet {
    if (this.likelyItems.length > 0 && entries.some(lacksFootprint)) locks.addLines(this.likelyItems);
    return locks;
  }

  learn(unit: UnitOfWork, decided: Decided): void {
    let [sells, calm] = [false, true];
    let named: Map<string, ItemKey> | undefined;
    for (const [{ command }, outcome] of decided) {
      const ok = 'ok' in outcome && outcome.ok;
      calm &&= ok;
      if (command.type === 'deduct') {
        sells = true;
        calm &&= ok && !outcome.replayed;
      } else if ('deductionId' in command && (named?.size ?? 0) <= LIKELY_ITEMS_MAX) {
        named ??= new Map();
        for (const line of unit.deductions.get(command.deductionId)?.lines ?? []) named.set(line.key, line);
      }
    }
    if (named) this.likelyItems = named.size <= LIKELY_ITEMS_MAX ? [...named.values()] : [];
    if (!sells) return;
    for (const { stored } of unit.owned.values()) calm &&= !stored;
    this.calmBatches = calm ? this.calmBatches + 1 : 0;
  }

  forget(): void {
    this.calmBatches = 0;
    this.likelyItems = [];
  }
}
