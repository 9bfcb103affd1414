import { afterAll, beforeAll, describe } from 'vitest';
import { behaviourSuite, libraryWay } from '../behaviour/index.js';
import { erasureTest } from '../finding/erasure.js';
import { findingSuite } from '../finding/suite.js';
import { canRun, type PgBouncer, pgbouncerProgram, serverKinds, startPgBouncer } from '../servers/index.js';
import { upkeepSuite } from '../upkeep/suite.js';

describe.runIf(serverKinds.includes('postgres') && canRun('the pooler', pgbouncerProgram))('a pooler', () => {
  let pooler: PgBouncer;
  beforeAll(async () => {
    pooler = await startPgBouncer({ poolSize: 5 });
  });
  afterAll(() => pooler?.kill());

  const way = libraryWay('PgBouncer', () => pooler.createDatabase());
  behaviourSuite(way);
  findingSuite(way);
  erasureTest('PgBouncer', () => pooler.createDatabase());
  upkeepSuite('PgBouncer', () => pooler.createDatabase());
});
