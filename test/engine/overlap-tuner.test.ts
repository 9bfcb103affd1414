import { expect, test } from 'vitest';
import { OverlapTuner } from '../../dist/engine/queue/overlap-tuner.js';

/** Each is at another place in the cycle of trials. */
const STARTS_MS = [5000, 5250, 5500, 5750, 6000];

/** A tuner on a clock of its own. `run` takes each way's commands a millisecond, and gives the share of time in halves. */
function tuned() {
  const tuner = new OverlapTuner();
  let nowMs = 0;
  return (ms: number, whole: number, halved: number): number => {
    let inHalves = 0;
    for (let passed = 0; passed < ms; passed++) {
      inHalves += Number(tuner.halves);
      tuner.record(tuner.halves ? halved : whole, ++nowMs);
    }
    return inHalves / ms;
  };
}

test('keeps to the faster way, and follows a disk that changes', () => {
  const run = tuned();
  for (let change = 0; change < 3; change++) {
    run(2000, 60, 35);
    expect(run(10_000, 60, 35)).toBeLessThan(0.05);
    run(2000, 200, 250);
    expect(run(10_000, 200, 250)).toBeGreaterThan(0.95);
  }
});

test.each(STARTS_MS)('finds halves soon in a rush that starts cold after %i ms of calm', (ms) => {
  const run = tuned();
  run(ms, 11, 10);
  run(150, 180, 120);
  run(400, 200, 250);
  expect(run(1000, 200, 250)).toBeGreaterThan(0.75);
});

test.each(STARTS_MS)('goes back soon to a way that lost its lead in a bad spell after %i ms', (ms) => {
  const run = tuned();
  run(ms, 200, 250);
  run(320, 200, 120);
  run(300, 200, 250);
  expect(run(1000, 200, 250)).toBeGreaterThan(0.75);
});
