// A line's unit numbers. Added units get new ones, and a cut removes the last.
import type { SerialRun, TakenLine } from '../records.js';

const runsOf = ({ serials, serial, quantity }: TakenLine): SerialRun[] =>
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

export function cutUnits(line: TakenLine, count: number): void {
  let kept = line.quantity - count;
  const runs = runsOf(line).flatMap(([first, length]): SerialRun[] => {
    const part = Math.min(kept, length);
    kept -= part;
    return part > 0 ? [[first, part]] : [];
  });
  setRuns(line, runs);
}
