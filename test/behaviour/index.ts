export { modelSuite } from './model/suite.js';
export { behaviourSuite } from './suite.js';
export { type Backing, clientWay, httpWay, libraryWay, type OpenWay, type Way, withinWay } from './way.js';
