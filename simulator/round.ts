import { setImmediate as nextTurn } from 'node:timers/promises';
import { SCENARIOS, type Scenario } from './workload/scenarios.js';
import { virtualise } from './world/globals.js';
import { type Tally, type Violation, World } from './world/world.js';

/** No round needs this much virtual time, unless a call is never answered. */
const ROUND_MS_MAX = 3_600_000;

/** Plays one round on an empty database. It depends on the seed, its number and its scenario alone. */
export async function playRound(
  seed: number,
  round: number,
  scenario: Scenario,
  tally: Tally,
  print?: (line: string) => void,
): Promise<Violation | undefined> {
  const world = new World(`${seed}/${round}`, tally, print);
  const thrown = (error: unknown): void => world.fail('service', `Nothing caught ${(error as Error)?.stack ?? error}`);
  let ended = false;
  process.on('unhandledRejection', thrown);
  const putBack = virtualise(world);
  SCENARIOS[scenario](world).then(() => {
    ended = true;
  }, thrown);
  await world.clock.run(() => ended || world.violation !== undefined || world.clock.nowMs > ROUND_MS_MAX, thrown);
  putBack();
  // Node reports unhandled rejections only once its own event loop turns.
  await nextTurn();
  process.off('unhandledRejection', thrown);
  if (!ended) world.fail('service', 'A call was never answered');
  tally.rounds++;
  tally.virtualMs += world.clock.nowMs;
  return world.violation;
}
