import { clientWay, libraryWay } from '../behaviour/way.js';
import { createDatabase, databaseKinds } from '../servers/index.js';
import { findingSuite } from './suite.js';

for (const kind of databaseKinds) findingSuite(libraryWay(kind, () => createDatabase(kind)));
findingSuite(clientWay('sqlite', () => createDatabase('sqlite')));
