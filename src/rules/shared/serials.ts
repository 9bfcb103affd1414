// A line's unit numbers. Added units get new ones, and a cut removes the last.
import type { SerialRun, TakenLine } from '../records.js';

export const runsOf = ({ serials, serial, quantity }: TakenLine): SerialRun[] =>
  serials?.map((run) => [...run]) ?? (quantity > 0 ? [[serial, quantity]] : []);

function setRuns(line: TakenLine, runs: SerialRun[]): void {
  line.quantity = runs.reduce((sum, [, count]) => sum + count, 0);
  line.serial = runs[0]?.[0] ?? line.serial;
  line.serials = runs.length > 1 ? runs : null;
}

export function addUnits(line: TakenLine, first: number, count: number): void {
  const runs = runsOf(line);
  const last = runs.at(-1);
  if (last && last[0] + last[1] === first) last[1] += count;
  else runs.push([first, count]);
  setRuns(line, runs);
}

/** Gives the numbers that it removed. */
export function cutUnits(line: TakenLine, count: number): SerialRun[] {
  const [runs, removed]: [SerialRun[], SerialRun[]] = [[], []];
  let kept = line.quantity - count;
  for (const [first, length] of runsOf(line)) {
    const part = Math.min(kept, length);
    kept -= part;
    if (part > 0) runs.push([first, part]);
    if (part < length) removed.push([first + part, length - part]);
  }
  setRuns(line, runs);
  return removed;
}
