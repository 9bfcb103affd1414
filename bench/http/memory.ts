import { connect } from 'lastunit/client';
import { flood } from './flood.js';
import { sell } from './ratios.js';
import { unitsSold, withService } from './server-process.js';
import { sendOrders } from './wrk.js';

export interface Memory {
  seconds: number;
  sold: number;
  shed: number;
  /** The service's peak resident memory so far, at even steps through the run. */
  peaksMb: number[];
}

/** Sells at full speed, by wrk and by the client in turn. It writes some gigabytes to the temporary folder. */
export function measureSoak({ minutes = 10, callers = 256 } = {}): Promise<Memory> {
  return withService(async (server) => {
    const client = connect({ url: server.url });
    const seconds = Math.ceil((minutes * 60) / 20);
    const peaksMb: number[] = [];
    for (let tenth = 0; tenth < 10; tenth++) {
      const { failed } = await sendOrders(server.url, callers, seconds);
      if (failed > 0) throw new Error(`${failed} requests failed`);
      await sell(client, callers, seconds);
      peaksMb.push(server.peakRssMb());
    }
    await client.close();
    return { seconds: seconds * 20, sold: await unitsSold(server), shed: 0, peaksMb };
  });
}

/** Every connection sends the largest batches, with no pause. */
export function measureOverload({ seconds = 40, connections = 64 } = {}): Promise<Memory> {
  return withService(async (server) => {
    const totals = { sold: 0, shed: 0 };
    const peaksMb: number[] = [];
    for (let quarter = 0; quarter < 4; quarter++) {
      const { sold, shed } = await flood(server, { seconds: seconds / 4, connections });
      totals.sold += sold;
      totals.shed += shed;
      peaksMb.push(server.peakRssMb());
    }
    if ((await unitsSold(server)) !== totals.sold) throw new Error('The units sold differ from the successes');
    return { seconds, ...totals, peaksMb };
  });
}
