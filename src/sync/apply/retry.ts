import { decode } from '../events/decode.js';
import { localArrival } from '../events/position.js';
import { scanParked } from '../store/parked.js';
import type { Applier } from './applier.js';
import { Work } from './work.js';

/** Tries each parked event and group once more. */
export async function retryParked(applier: Applier, signal?: AbortSignal): Promise<void> {
  const { plan } = applier.store;
  applier.forgetTarget();
  await applier.catchUp();
  for await (const page of scanParked(applier.store)) {
    if (signal?.aborted) return;
    const work = new Work();
    for (const { id, kind, origin, position, payload } of page) {
      if (kind === 'group') work.groups.push({ id, key: null, own: false });
      if (kind !== 'event' || !payload) continue;
      // It keeps the place that it first arrived in, so that it cannot undo what came after it.
      const delivery = { bytes: payload, origin, arrival: () => position ?? localArrival() };
      work.add(plan.scope, delivery, decode(plan, delivery), id);
    }
    work.oldestMs = Number.POSITIVE_INFINITY;
    await applier.submit(work);
  }
}
