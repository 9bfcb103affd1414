import { LastunitError } from '../rules/errors.js';
import type { Captured } from './events/debezium.js';
import { partsOf, SNAPSHOT_ROW } from './events/position.js';
import type { Persist } from './persist.js';
import type { Progress } from './progress.js';
import { withSource } from './source/open.js';
import { type Course, doubtsAt, type Feed, Gap, type Source } from './source/source.js';
import { beginGeneration, type Checkpoint, readCheckpoint, readState, saveCheckpoint } from './store/state.js';
import type { Store } from './store/store.js';

export interface Publisher {
  /** Resolves once the next stage has the events. */
  publish(events: Captured[]): Promise<void>;
  /** Stores what would show their loss there, before a checkpoint that passes them is stored. */
  beforeSave?(): Promise<void>;
}

interface Place {
  generation: number;
  checkpoint: Checkpoint;
}

const SAVE_MS = 1000;

/** Reads the source from its checkpoint on, or from a first snapshot, and publishes each change at least once. */
export class Capture {
  private place: Place | undefined;

  constructor(
    private readonly store: Store,
    private readonly progress: Progress,
    private readonly publisher: Publisher,
    private readonly signal: AbortSignal,
  ) {}

  run(persist: Persist): Promise<void> {
    return withSource(this.store, this.progress, async (source) => {
      await source.check('capture');
      await persist((recovered) => this.session(source, recovered));
    });
  }

  private async session(source: Source, recovered: () => void): Promise<void> {
    this.place = await readCheckpoint(this.store);
    try {
      if (this.place) await this.resume(source, this.place);
      if (!this.place?.checkpoint.snapshotDone) await this.snapshot(source);
      const place = this.place as Place;
      await this.publishDoubt(place);
      await this.follow(await source.follow(place.generation, place.checkpoint, this.signal), place, recovered);
    } catch (error) {
      if (!(error instanceof Gap)) throw error;
      await this.save({ gap: error.message });
      const message = `Changes are missing, because ${error.message}. Run sync verify --repair, and then start again`;
      throw new LastunitError('binlog_gap', message);
    }
  }

  private async resume(source: Source, { generation, checkpoint }: Place): Promise<void> {
    const { gap, moved }: Course = checkpoint.gap ? { gap: checkpoint.gap } : await source.courseFrom(checkpoint);
    if (gap) throw new Gap(gap);
    if (!moved) return;
    await source.check('capture');
    const lost =
      'capture was cut short before a failover, and may have passed on changes that the new server never got';
    const next = { ...moved, doubt: checkpoint.unsure ? lost : checkpoint.doubt };
    // The new server numbers its files in its own way, so only a new generation puts its changes after the old one's.
    this.place = { checkpoint: next, generation: await beginGeneration(this.store, generation, next) };
    this.progress.log.info({ from: checkpoint.server, to: next.server }, 'the source has failed over');
  }

  /**
   * The checkpoint is stored first. A snapshot that is cut short is taken again, but the log is still read from
   * the first one's place, so a row that was published and then deleted gets its delete.
   */
  private async snapshot(source: Source): Promise<void> {
    const start = this.place ? {} : await this.afterLastRepair(source);
    await source.withSnapshot(
      !this.place,
      async (snapshot) => {
        const at = snapshot.at as Checkpoint;
        if (!this.place) {
          const checkpoint = { ...at, ...start, snapshotDone: false };
          this.place = { checkpoint, generation: await beginGeneration(this.store, 0, checkpoint) };
        }
        const { file, offset } = at;
        this.progress.log.info({ file, offset }, 'taking a snapshot');
        const common = { file, offset, generation: this.place.generation, row: SNAPSHOT_ROW, atMs: Date.now() };
        for await (const { table, rows } of snapshot.chunks()) {
          this.signal.throwIfAborted();
          await this.send(rows.map((after) => ({ table, after, ...common })));
        }
      },
      this.signal,
    );
    await this.save({ snapshotDone: true });
  }

  /** A repair before the first capture has stored rows, whose deletes since then a snapshot would not show. */
  private async afterLastRepair(source: Source): Promise<Partial<Checkpoint>> {
    const { floor } = await readState(this.store, this.store.database);
    if (floor === null) return {};
    const doubt = 'rows may have been deleted between the last repair and the first capture';
    return (await source.checkpointAt(partsOf(floor))) ?? { doubt };
  }

  private async publishDoubt({ generation, checkpoint }: Place): Promise<void> {
    if (!checkpoint.doubt) return;
    await this.send(doubtsAt(generation, checkpoint, this.store.plan.tables.values(), checkpoint.doubt));
    await this.save({ doubt: undefined });
  }

  private async follow(feed: Feed, place: Place, recovered: () => void): Promise<void> {
    let saved = place.checkpoint;
    let acknowledged = saved;
    let savedAtMs = Number.NEGATIVE_INFINITY;
    let unsaved = false;
    let unsure = place.checkpoint.unsure === true;
    // Publishing does not wait for a routine save. Its failure is thrown with the next batch, within a second.
    let saving: Promise<void> = Promise.resolve();
    let failed = false;
    const save = (isUnsure: boolean): Promise<void> => {
      const checkpoint = acknowledged;
      [saved, savedAtMs] = [checkpoint, performance.now()];
      saving = this.save({ ...checkpoint, unsure: isUnsure || undefined }).then(() => feed.saved?.(checkpoint));
      return saving;
    };
    try {
      for await (const { events, checkpoint, whole } of feed.batches) {
        if (failed) await saving;
        const quiet = events.length === 0;
        if (!quiet) {
          // After a failover, a stored checkpoint without this mark proves that nothing past it was published.
          unsure = checkpoint.gtids !== undefined;
          if (unsure && !place.checkpoint.unsure) await saving.then(() => this.save({ unsure: true }));
          await this.send(events);
        }
        if (checkpoint !== acknowledged) recovered();
        acknowledged = checkpoint;
        unsure &&= !whole;
        // A transaction's rows can be acknowledged before its commit has been read.
        unsaved ||= !quiet || checkpoint.file !== saved.file || checkpoint.fileBegunMs !== saved.fileBegunMs;
        const due = checkpoint !== saved && performance.now() - savedAtMs >= (unsaved ? SAVE_MS : feed.idleSaveMs);
        const settled = quiet && !unsure && place.checkpoint.unsure;
        if (!due && !settled) continue;
        await saving;
        save(!settled && place.checkpoint.unsure === true).catch(() => {
          failed = true;
        });
        unsaved = !quiet;
      }
    } catch (error) {
      // The failure may be a failover, after which it matters exactly how far publishing came.
      await saving.catch(() => {});
      await save(unsure).catch(() => {});
      throw error;
    }
    await saving.catch(() => {});
    await save(unsure);
  }

  private async send(events: Captured[]): Promise<void> {
    await this.progress.pending(events[0]?.atMs ?? Date.now(), this.publisher.publish(events));
    this.progress.totals.captured += events.length;
  }

  private async save(change: Partial<Checkpoint>): Promise<void> {
    if (!this.place) return;
    this.place.checkpoint = { ...this.place.checkpoint, ...change };
    const { generation, checkpoint } = this.place;
    await this.publisher.beforeSave?.();
    await saveCheckpoint(this.store, generation, checkpoint);
  }
}
