// Kafka acknowledges a message before it is on disk, so a power cut or an unclean election can take it back. An applier
// notices that only if it had read that far. So capture keeps how far each partition must reach.
import { digest } from '../events/ids.js';
import { logParked, type SyncLog } from '../progress.js';
import { readNotes, writeNote } from '../store/notes.js';
import { gapParking, park } from '../store/parked.js';
import type { Store } from '../store/store.js';
import type { Offsets } from './broker.js';

const LOST = 'Kafka has lost events that it had acknowledged';

export class Receipts {
  /** For each partition, the first offset of the last batch that was acknowledged. A batch is kept or lost whole. */
  private lasts: Offsets = new Map();
  private stored = '[]';
  private readonly name: string;

  constructor(
    private readonly store: Store,
    private readonly topic: string,
    private readonly log: SyncLog,
  ) {
    this.name = `receipts/${digest(topic).slice(0, 12)}`;
  }

  async load(): Promise<void> {
    const [note] = await readNotes(this.store, this.name);
    this.stored = note?.text ?? '[]';
    this.lasts = new Map(JSON.parse(this.stored));
  }

  async save(): Promise<void> {
    const text = JSON.stringify([...this.lasts]);
    if (text === this.stored) return;
    await writeNote(this.store, this.store.database, { name: this.name, number: 0, text });
    this.stored = text;
  }

  /** Takes in the offsets at which a send's batches were stored. */
  async keep(firsts: Offsets): Promise<void> {
    await this.parkLosses(this.lasts, firsts);
    for (const [partition, offset] of firsts) this.lasts.set(partition, offset);
  }

  /** For the partitions that nothing is being sent to. */
  async check(readEnds: () => Promise<Offsets>): Promise<void> {
    const before = new Map(this.lasts);
    if (before.size > 0) await this.parkLosses(before, await readEnds());
  }

  private async parkLosses(lasts: Offsets, nexts: Offsets): Promise<void> {
    const { store } = this;
    for (const [partition, next] of nexts) {
      const last = lasts.get(partition);
      if (last === undefined || next > last || last !== this.lasts.get(partition)) continue;
      const parking = gapParking(store.plan.scope, `${this.topic}/${partition}`, LOST);
      await park(store, store.database, [parking]);
      logParked(this.log, parking);
      if (this.lasts.get(partition) === last) this.lasts.delete(partition);
      await this.save();
    }
  }
}
