import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { batches } from './cases/batches.js';
import { changes } from './cases/changes.js';
import { coupons } from './cases/coupons.js';
import { deductions } from './cases/deductions.js';
import { events, expectFeedToRebuild } from './cases/events.js';
import { expiry, holds } from './cases/holds.js';
import { input } from './cases/input.js';
import { amendedExpiry, amendments } from './cases/orders/amendments.js';
import { floors } from './cases/orders/floors.js';
import { orderInput } from './cases/orders/input.js';
import { locations } from './cases/orders/locations.js';
import { shipping } from './cases/orders/shipping.js';
import { races } from './cases/races.js';
import { reads } from './cases/reads.js';
import { returns } from './cases/returns.js';
import { checker, sceneOn } from './stage.js';
import type { OpenWay, Way } from './way.js';

/** Everything that a caller can see of the commands and reads. */
export function behaviourSuite(way: Way): void {
  describe(way.name, () => {
    let opened: OpenWay;
    beforeAll(async () => {
      opened = await way.open();
    });
    afterAll(() => opened?.close());
    const check = checker(() => sceneOn(way, opened));

    const orders = [floors, locations, amendments, shipping, orderInput];
    for (const cases of [
      deductions,
      returns,
      changes,
      holds,
      coupons,
      reads,
      batches,
      input,
      ...orders,
      races,
      events,
    ]) {
      describe(cases.name, () => cases(check));
    }
    // Each of these waits a second for the database's clock, so they wait together.
    describe.concurrent('expiry', () => {
      expiry(check);
      amendedExpiry(check);
    });

    test('the events alone give every item as it stands', () => expectFeedToRebuild(opened.rival));

    test('the audit passes after all of that', async () => {
      expect(await opened.audit()).toMatchObject({ ok: true, problems: [] });
    });
  });
}
