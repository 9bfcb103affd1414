import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../db/failure.js';
import { LastunitError } from '../../rules/errors.js';
import { Applier } from '../apply/applier.js';
import { retryParked } from '../apply/retry.js';
import { type Change, changesOf, type Group, type RowEvent } from '../events/change.js';
import { CLOCK_STEP_MS } from '../events/order.js';
import {
  binlogPosition,
  LAST_ROW,
  localArrival,
  type Position,
  partsOf,
  placeOf,
  SNAPSHOT_ROW,
  stamped,
} from '../events/position.js';
import type { Persist } from '../persist.js';
import type { Plan } from '../plan.js';
import type { Progress } from '../progress.js';
import { withSource } from '../source/open.js';
import type { Course, Snapshot, Source } from '../source/source.js';
import { newestPosition } from '../store/images.js';
import { discardBefore, parkingTime, totalParked } from '../store/parked.js';
import { beginGeneration, type Checkpoint, readCheckpoint, readState, saveCheckpoint } from '../store/state.js';
import type { Store } from '../store/store.js';
import { TargetTable } from '../target/table.js';
import { Comparison, type Difference, spooledKey } from './compare.js';
import { repair } from './repair.js';
import { Spool } from './spool.js';

export interface Verdict {
  /** Nothing differs, or after a repair, nothing is left parked. */
  ok: boolean;
  /** How many rows and groups the source has. */
  rows: number;
  groups: number;
  /** What was found, before any repair. */
  differences: { target: number; images: number };
  /** The first hundred. */
  examples: Difference[];
  /** Why the source's log could not be followed from where it was left. */
  gap: string | null;
  repaired: boolean;
  /** Parked events that the repair made needless. */
  discarded: number;
  parked: number;
}

/** How long changes that were on their way at the snapshot are given to arrive. */
const SETTLE_MS = 1000;

/** Whether the source's log still leads from where it was left to the present. */
interface Standing {
  generation: number;
  gap: string | undefined;
  /** Set where stored positions cannot be compared with the source's: after a gap, or a failover not yet followed. */
  break: string | undefined;
}

async function standingOf(store: Store, source: Source, checkpoint: Checkpoint | undefined): Promise<Standing> {
  const { generation: current, floor } = await readState(store, store.database);
  const newest = placeOf([floor ?? '', (await newestPosition(store)) ?? ''].sort()[1] ?? '');
  const generation = Math.max(current, (newest && partsOf(newest).generation) || 0);
  const end = await source.end();
  if (!end) return { generation, gap: undefined, break: undefined };
  const course: Course | undefined =
    checkpoint && (checkpoint.gap ? { gap: checkpoint.gap } : await source.courseFrom(checkpoint));
  if (course?.moved) return { generation, gap: undefined, break: 'a repair after a failover was cut short' };
  // Other producers leave no checkpoint. A failover shows in that stored positions lie beyond the log's end.
  const ahead = newest > binlogPosition(generation, end, LAST_ROW);
  const gap = course?.gap ?? (ahead ? "the source's log ends before the stored positions" : undefined);
  return { generation, gap, break: gap };
}

function snapshotChanges(plan: Plan, event: RowEvent): Change[] {
  try {
    return changesOf(plan, event, '');
  } catch (cause) {
    throw new LastunitError('invalid_config', `A row of the source cannot be stored: ${messageOf(cause)}`, { cause });
  }
}

async function spooled(source: Source, plan: Plan, target: TargetTable, begins: boolean): Promise<[Spool, Snapshot]> {
  const targetKey = (group: Group): string => spooledKey(target, group);
  const spool = await Spool.open();
  const fill = async (snapshot: Snapshot): Promise<[Spool, Snapshot]> => {
    for await (const { table, rows } of snapshot.chunks()) {
      await spool.add(
        rows.flatMap((after) => snapshotChanges(plan, { table, after })),
        targetKey,
      );
    }
    return [spool, snapshot];
  };
  return source.withSnapshot(begins, fill).catch((error: unknown) => spool.close().then(() => Promise.reject(error)));
}

/** Compares again for as long as that finds fewer differences, since those were only lag. */
async function settledComparison(compare: () => Promise<Comparison>): Promise<Comparison> {
  for (let last = await compare(); ; ) {
    if (last.total === 0) return last;
    await sleep(SETTLE_MS);
    const next = await compare();
    if (next.total >= last.total) return next;
    last = next;
  }
}

async function verifySource(
  store: Store,
  source: Source,
  repairs: boolean,
  progress: Progress,
  persist: Persist,
): Promise<Verdict> {
  const checkpoint = (await readCheckpoint(store))?.checkpoint;
  await source.check(repairs && checkpoint ? 'resume' : 'verify');
  const target = await TargetTable.describe(store);
  const { gap, break: broken, generation: found } = await standingOf(store, source, checkpoint);
  const restarts = Boolean(repairs && broken && checkpoint);
  // The generation begins before the snapshot, so that every change after the snapshot belongs to it.
  const generation =
    broken && repairs
      ? await persist(() => beginGeneration(store, found, checkpoint && { ...checkpoint, gap: broken }))
      : found;
  // Another producer's changes are told from the snapshot by whole seconds, so it gets a second to itself.
  const standApart = async (): Promise<void> => (repairs && !checkpoint ? sleep(CLOCK_STEP_MS) : undefined);
  await standApart();
  const startMs = await persist(() => parkingTime(store));
  const [spool, snapshot] = await persist(() => spooled(source, store.plan, target, restarts));
  const apart = standApart();
  try {
    const { at, atMs, serverId: server } = snapshot;
    // Across a break, nothing that is stored is newer than the snapshot.
    const place = at && binlogPosition(broken && !repairs ? generation + 1 : generation, at, SNAPSHOT_ROW);
    const comparedAt: Position =
      place && !checkpoint ? stamped(place, { atMs, server, isRepair: true }) : (place ?? localArrival());
    const compare = (): Promise<Comparison> => new Comparison(store, target, spool, comparedAt).run();
    const { rows, groups, counts, examples, total } = await (repairs ? compare() : settledComparison(compare));
    let discarded = 0;
    if (repairs) {
      const applier = new Applier(store, progress, persist, true);
      await repair(applier, spool, comparedAt, persist);
      discarded = await discardBefore(store, startMs);
      await retryParked(applier);
      await snapshot.stored?.();
      if (restarts && at) await saveCheckpoint(store, generation, at);
      await apart;
    }
    const parked = await totalParked(store);
    const ok = repairs ? parked === 0 : total === 0 && !gap;
    return { ok, rows, groups, differences: counts, examples, gap: gap ?? null, repaired: repairs, discarded, parked };
  } finally {
    await spool.close();
  }
}

/** Derives from the source afresh, and compares the target and the stored images with that. */
export function verify(store: Store, repairs: boolean, progress: Progress, persist: Persist): Promise<Verdict> {
  return withSource(store, progress, (source) => verifySource(store, source, repairs, progress, persist));
}
