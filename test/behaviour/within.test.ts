import { createDatabase, databaseKinds } from '../servers/index.js';
import { behaviourSuite, withinWay } from './index.js';

for (const kind of databaseKinds) behaviourSuite(withinWay(kind, () => createDatabase(kind)));
