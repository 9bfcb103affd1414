import type { Job } from '../workers/stall.js';

/** An order of events that is forced on a scheme's real code, in the real worker processes. */
export interface Script {
  scheme: string;
  title: string;
  /** The coupon's opening stock. Without one, the script writes to a route. */
  stock?: number;
  actors: Record<string, Job & { process: 1 | 2 }>;
  /**
   * Each letter runs that actor to its next halt: after a read, or at its end. A small letter starts an actor
   * that a lock may hold back. Those who have not finished by the last letter then do, in turn.
   */
  order: string;
  /** The row changes and changes back between A's read and its write. */
  changesBack?: true;
  /** It needs two writes in one second of the database's clock, and is played again if the clock ticks between. */
  inOneSecond?: true;
}

const lastUnit = (scheme: string, title: string, order: string, second: 1 | 2 = 2): Script => ({
  scheme,
  title,
  stock: 1,
  actors: { A: { process: 1, quantity: 1 }, B: { process: second, quantity: 1 } },
  order,
});

const tooMany = (scheme: string): Script => ({
  scheme,
  title: 'An order of 2 meets a stock of 1',
  stock: 1,
  actors: { A: { process: 1, quantity: 2 } },
  order: 'A',
});

const changedBack = (scheme: string): Script => ({
  scheme,
  title: 'A-B-A: the stock changes and changes back',
  stock: 5,
  actors: { A: { process: 1, quantity: 1 }, B: { process: 2, quantity: 1 }, C: { process: 2, quantity: -1 } },
  order: 'ABBCCA',
  changesBack: true,
});

const threeSlots = (scheme: string): Script => ({
  scheme,
  title: 'Three messages add a slot to one route, with 5 tries a second apart',
  actors: {
    A: { process: 1, slot: '10:00-11:00' },
    B: { process: 1, slot: '15:00-16:00' },
    C: { process: 2, slot: '17:00-18:00' },
  },
  order: 'AABCBC',
});

const LAST_UNIT = 'Two buyers want the last unit';

export const SCRIPTS: readonly Script[] = [
  lastUnit('unguarded', LAST_UNIT, 'ABAB'),
  lastUnit('mutex', `${LAST_UNIT}, in one process`, 'AbA', 1),
  lastUnit('mutex', `${LAST_UNIT}, in two processes`, 'ABAB'),
  lastUnit('stock-positive', LAST_UNIT, 'AB'),
  tooMany('stock-positive'),
  { ...threeSlots('timestamp'), inOneSecond: true },
  tooMany('conditional'),
  lastUnit('compare', LAST_UNIT, 'ABAB'),
  changedBack('compare'),
  changedBack('version'),
  threeSlots('version'),
  changedBack('token'),
  lastUnit('row-lock', LAST_UNIT, 'AbA'),
  lastUnit('redis-lock', LAST_UNIT, 'AbA'),
  lastUnit('zookeeper-lock', LAST_UNIT, 'AbA'),
];
