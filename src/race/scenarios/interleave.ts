import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../../db/connection.js';
import type { Outcome } from '../contenders/contender.js';
import type { Scheme } from '../contenders/schemes.js';
import type { Interleaving, Step } from '../report/report.js';
import type { Scratch } from '../track/scratch.js';
import type { Halt } from '../workers/stall.js';
import type { WorkerHandle } from '../workers/worker-handle.js';
import { showJob, showRow, tell } from './narration.js';
import type { Script } from './scripts.js';

/** An actor that has not read the row by now is reported as waiting. */
const HELD_BACK_MS = 150;
const PLAYS_MAX = 10;

export async function interleave(
  script: Script,
  scheme: Scheme,
  workers: WorkerHandle[],
  scratch: Scratch,
): Promise<Interleaving> {
  for (let plays = 1; ; plays++) {
    const { interleaving, outcomes } = await play(script, scheme, workers, scratch);
    const ticked = script.inOneSecond && [...outcomes.values()].some(({ retries }) => retries > 0);
    if (!ticked || plays === PLAYS_MAX) return interleaving;
  }
}

async function play(
  script: Script,
  scheme: Scheme,
  workers: WorkerHandle[],
  scratch: Scratch,
): Promise<{ interleaving: Interleaving; outcomes: Map<string, Outcome> }> {
  const table = script.stock === undefined ? 'route' : 'coupon';
  const id = await scratch.add(table, script.stock ?? '');
  const look = async (): Promise<string> => showRow(scheme, await scratch.read(table, id));
  const start = await look();
  const steps: Step[] = [];
  const reads = new Map<string, Row>();
  const heldBack = new Map<string, Promise<Halt>>();
  const outcomes = new Map<string, Outcome>();

  const advance = async (letter: string): Promise<void> => {
    const actor = letter.toUpperCase();
    const job = script.actors[actor] as Script['actors'][string];
    const halting = heldBack.get(actor) ?? (workers[job.process - 1] as WorkerHandle).call('advance', actor, id, job);
    heldBack.delete(actor);
    const halt = await (letter === actor ? halting : Promise.race([halting, sleep(HELD_BACK_MS, undefined)]));
    const row = await look();
    steps.push(...tell(scheme, job, reads.get(actor), halt).map((told) => ({ actor, ...told, row })));
    if (!halt) heldBack.set(actor, halting);
    else if ('read' in halt) reads.set(actor, halt.read);
    else outcomes.set(actor, halt);
  };
  for (const letter of script.order) await advance(letter);
  for (const actor in script.actors) while (!outcomes.has(actor)) await advance(actor);

  const actors = Object.entries(script.actors).map(([name, job]) => ({
    name,
    process: job.process,
    wants: showJob(job),
  }));
  const ending = judge(script, await scratch.read(table, id), outcomes);
  return { interleaving: { scheme: scheme.name, title: script.title, actors, start, steps, ...ending }, outcomes };
}

/** Sets what the actors were told against the row that the database holds. */
function judge(script: Script, row: Row, outcomes: Map<string, Outcome>): Pick<Interleaving, 'verdict' | 'summary'> {
  const accepted = Object.entries(script.actors).flatMap(([name, job]) => (outcomes.get(name)?.accepted ? [job] : []));
  if (script.stock === undefined) {
    const slots = accepted.flatMap((job) => ('slot' in job ? [job.slot] : []));
    const lost = slots.filter((slot) => !String(row.route_times).includes(slot));
    if (lost.length === 0) return { verdict: 'right', summary: `All ${slots.length} slots survive.` };
    const cause = 'Two writes fell in one second, so update_time did not change and a stale write passed its check.';
    return { verdict: 'lost update', summary: `${lost.join(' and ')} was accepted, and is gone. ${cause}` };
  }
  const sold = accepted.reduce((units, job) => units + ('quantity' in job ? job.quantity : 0), 0);
  const summary = `Sold ${sold} of ${script.stock}, and the stock ends at ${row.stock}.`;
  if (sold > script.stock) return { verdict: 'oversold', summary };
  if (row.stock !== script.stock - sold) return { verdict: 'lost update', summary };
  if (!script.changesBack) return { verdict: 'right', summary };
  return outcomes.get('A')?.retries
    ? { verdict: 'right', summary: 'A saw that the row had been written, and decided again.' }
    : { verdict: 'missed change', summary: 'The count is right, but A never learned of two writes since its read.' };
}
