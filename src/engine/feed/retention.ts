import { dropEvents } from '../../store/events.js';
import { readOldFences } from '../../store/outbox.js';
import { readClock } from '../../store/queries.js';
import type { Context } from '../context.js';
import { Periodic } from '../upkeep/periodic.js';

const DAY_MS = 86_400_000;
const EVERY_MS = 60_000;
/** The pause between the steps of a long job, in which sales have the database to themselves. */
const STEP_PAUSE_MS = 20;
const STEP_ROWS = 500;

/** Drops the events that are older than `eventDays`, and the fences that are older than a day. */
export function eventDropper({ pools, store, health }: Context, eventDays: number): Periodic {
  const { flavor, tables } = store;
  const [reads, writes] = [pools.reads, flavor.oneWriter ? pools.main : pools.reads];
  const keepMs = eventDays * DAY_MS;
  let more = false;
  return new Periodic(
    health.watch('Dropping old events', async () => {
      more = false;
      const nowMs = await readClock(reads, store);
      const dropped = await dropEvents({ reads, writes }, store, nowMs - keepMs, STEP_ROWS);
      const fences = (await readOldFences(reads, store, nowMs - DAY_MS, STEP_ROWS)).map((id) => [id]);
      if (fences.length > 0) await writes.run(flavor.remove(tables.outbox, fences));
      more = dropped === STEP_ROWS || fences.length === STEP_ROWS;
    }),
    () => (more ? STEP_PAUSE_MS : Math.min(EVERY_MS, Math.max(STEP_PAUSE_MS, keepMs / 10))),
  );
}
