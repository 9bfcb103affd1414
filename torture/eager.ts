// The engine takes its fastest paths only under more load, and after more calm, than a storm has. A build with lower
// thresholds takes them at any load. No guarantee may rest on a threshold, so that build must keep them all.
import type { Patch } from '../test/servers/patched-build.js';
import type { Setup } from './cluster.js';

const EAGER: Patch[] = [
  ['engine/commit/speculation.js', 'CALM_BATCHES_MIN = 4', 'CALM_BATCHES_MIN = 1'],
  ['engine/commit/item-cache.js', 'const ALONE_BATCHES_MIN = 4', 'const ALONE_BATCHES_MIN = 1'],
  ['engine/commit/item-cache.js', 'SERVER_ALONE_BATCHES_MIN = 16', 'SERVER_ALONE_BATCHES_MIN = 1'],
  ['engine/queue/lane.js', 'OVERLAP_JOBS_MIN = 24', 'OVERLAP_JOBS_MIN = 1'],
  ['engine/queue/overlap-tuner.js', 'this.halvesLead !== trial', 'true'],
  ['store/flavors/flavor.js', 'MANY_ITEMS = 500', 'MANY_ITEMS = 2'],
];

/** How the build of a set-up differs from the real one. */
export const patchesOf = ({ eager }: Setup): Patch[] => (eager ? EAGER : []);
