import type { ItemKey } from '../../rules/commands.js';
import type { Decision } from '../../rules/decide.js';
import { LockSet } from '../../rules/lock-set.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import type { PendingCommand } from '../queue/call.js';

export type Decided = [PendingCommand, Decision][];

/** After this many batches whose deductions were all new and all sold, the next is expected to be the same. */
const CALM_BATCHES_MIN = 4;
/** Only a rush on a few items makes the next confirmation or return predictable. */
const LIKELY_ITEMS_MAX = 4;

const isBare = ({ command, footprint }: PendingCommand): boolean =>
  !footprint && 'deductionId' in command && command.type !== 'deduct';

/** What recent batches suggest about the next, to save reads. A wrong guess costs a second start, and nothing else. */
export class Speculation {
  private calmBatches = 0;
  /** The items of the deductions that were last named by id alone. */
  private likelyItems: ItemKey[] = [];

  /** Blind deductions do not look their ids and owners up. They insert them, and the primary keys check the guess. */
  get speculative(): boolean {
    return this.calmBatches >= CALM_BATCHES_MIN;
  }

  lockSetOf(entries: PendingCommand[], speculative: boolean): LockSet {
    const locks = new LockSet();
    for (const { command, footprint } of entries) {
      if (speculative && command.type === 'deduct' && !footprint) locks.addLines(command.lines, null);
      else locks.add(command, footprint);
    }
    if (this.likelyItems.length > 0 && entries.some(isBare)) locks.addLines(this.likelyItems, null);
    return locks;
  }

  /** Tells whether a speculative batch may stand. A refusal writes nothing, so no key would check what it rests on. */
  learn(unit: UnitOfWork, decided: Decided): boolean {
    let [sells, calm, refuses] = [false, true, false];
    let reached: Map<string, ItemKey> | undefined;
    for (const [{ command }, decision] of decided) {
      refuses ||= !decision.ok;
      if (command.type === 'deduct') {
        sells = true;
        calm &&= decision.ok && !decision.replayed;
      } else if ('deductionId' in command) {
        reached ??= new Map();
        for (const line of unit.deductions.get(command.deductionId)?.lines ?? []) reached.set(line.key, line);
      }
    }
    if (reached) this.likelyItems = reached.size <= LIKELY_ITEMS_MAX ? [...reached.values()] : [];
    if (!sells) return true;
    for (const { stored } of unit.owned.values()) calm &&= !stored;
    this.calmBatches = calm && !refuses ? this.calmBatches + 1 : 0;
    return !refuses;
  }

  forget(): void {
    this.calmBatches = 0;
    this.likelyItems = [];
  }
}
