import type { Database } from '../../../db/database.js';
import type { Captured } from '../../events/debezium.js';
import { coordinatesOf, lsnOf } from '../../events/position.js';
import type { Progress } from '../../progress.js';
import type { Checkpoint } from '../../store/state.js';
import type { Store } from '../../store/store.js';
import { type Batch, doubtsAt, type Feed } from '../source.js';
import { describeCluster, lsnText } from './catalog.js';
import { Changes } from './changes.js';
import { History } from './history.js';
import { type Layout, readLayout, storedLayout, storeLayout, unloggedBetween } from './layout.js';
import { readSlot } from './slot.js';
import { SlotStream } from './stream.js';
import { untilVisible } from './unsent.js';

const INSPECT_MS = 2000;

export interface Following {
  database: Database;
  store: Store;
  progress: Progress;
  slot: string;
  publication: string;
  generation: number;
}

/** The changes of a slot, and what the catalog shows to have changed without any. */
export class SlotFeed implements Feed {
  /** The slot moves on only with a stored checkpoint, and the server keeps its WAL until then. */
  readonly idleSaveMs = 3000;
  readonly batches: AsyncGenerator<Batch>;
  private readonly stream: SlotStream;
  private readonly history: History;
  private layoutText = '';

  constructor(
    private readonly following: Following,
    private checkpoint: Checkpoint,
    signal: AbortSignal,
  ) {
    this.stream = new SlotStream(following.store.plan, following.slot, following.publication);
    const slotPlace = async (): Promise<bigint> =>
      (await readSlot(following.database, following.slot))?.confirmed ?? 0n;
    this.history = new History(checkpoint, slotPlace);
    this.batches = this.read(signal);
  }

  saved(checkpoint: Checkpoint): void {
    if (this.history.proven) this.stream.confirm(lsnOf(checkpoint));
  }

  private async *read(signal: AbortSignal): AsyncGenerator<Batch> {
    const { database, store, progress, slot, generation } = this.following;
    const changes = new Changes(database, store.plan, generation, lsnOf(this.checkpoint));
    const started = (): void => progress.log.info({ slot, lsn: lsnText(lsnOf(this.checkpoint)) }, 'following the slot');
    // On a timer of its own, since the figure matters most while publishing is held up.
    const measuring = setInterval(() => void this.measure(), INSPECT_MS);
    try {
      await this.measure();
      let inspectedMs = Number.NEGATIVE_INFINITY;
      for await (const received of this.stream.messages(signal, started)) {
        const wasProven = this.history.proven;
        const messages = await this.history.unread(received);
        if (!wasProven) this.saved(this.checkpoint);
        // A new partition is known by the catalog. It is noted before its rows are passed on, or its drop would not show.
        const describing = changes.describingIn(messages);
        if (describing.length > 0) await untilVisible(database, describing, signal);
        if (describing.length > 0 || performance.now() - inspectedMs >= INSPECT_MS) {
          yield* this.inspect();
          inspectedMs = performance.now();
        }
        const events = await changes.eventsOf(messages, signal);
        const { reached } = changes;
        if (reached > lsnOf(this.checkpoint))
          this.checkpoint = { ...this.checkpoint, ...coordinatesOf(reached), lastCommit: this.history.lastCommit };
        yield { events, checkpoint: this.checkpoint, whole: true };
      }
    } finally {
      clearInterval(measuring);
    }
  }

  private async measure(): Promise<void> {
    const { database, progress, slot } = this.following;
    // The stream reports a source that is away. Until then the last figure stands.
    const found = await readSlot(database, slot).catch(() => undefined);
    progress.retainedBytes = found?.retainedBytes ?? progress.retainedBytes;
    if (found?.busyPid) this.stream.senderIsBusy(found.busyPid);
  }

  private async *inspect(): AsyncGenerator<Batch> {
    const { database, store, publication, generation } = this.following;
    const layout = await readLayout(database, store, publication);
    if (JSON.stringify(layout) === this.layoutText) return;
    // The stored one is read each time, because a repair replaces it.
    const was: Layout = (await storedLayout(store)) ?? layout;
    const at = coordinatesOf((await describeCluster(database)).end);
    const events: Captured[] = [];
    for (const table of store.plan.tables.values()) {
      const unlogged = await unloggedBetween(database, table, was[table.name], layout[table.name]);
      if (unlogged) events.push(...doubtsAt(generation, at, [table], unlogged));
    }
    if (events.length > 0) yield { events, checkpoint: this.checkpoint, whole: true };
    await storeLayout(store, layout);
    this.layoutText = JSON.stringify(layout);
  }
}
