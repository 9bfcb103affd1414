import { pairKey } from '../../rules/commands.js';
import type { PendingCommand } from './call.js';

/** Caps on one transaction, which bound how long it holds its locks. A larger command goes alone. */
export const BATCH_ENTRIES_MAX = 2000;
const BATCH_LINES_MAX = 10_000;

/** Commands that must run in order. A job waits in one lane at a time. */
export class Job {
  /** Lowered after a failure, to find the command that causes it. */
  batchEntriesMax = BATCH_ENTRIES_MAX;
  /** Tries in a row that met no working database. */
  outages = 0;
  private next = 0;

  constructor(private readonly entries: PendingCommand[]) {}

  /** Tickets settle in order, or all at once. */
  get isDone(): boolean {
    while (this.entries[this.next]?.outcome) this.next++;
    return this.next === this.entries.length;
  }

  get open(): PendingCommand[] {
    return this.isDone ? [] : this.next === 0 ? this.entries : this.entries.slice(this.next);
  }

  /** Jobs that share no item, owner's total or id, and so need no order between them. */
  split(): Job[] {
    const { open } = this;
    if (open.length <= 1) return [this];
    const leaders = open.map((_, index) => index);
    const leaderOf = (index: number): number => {
      let at = index;
      while (leaders[at] !== at) at = leaders[at] as number;
      leaders[index] = at;
      return at;
    };
    const firstWith = new Map<string, number>();
    open.forEach((pending, index) => {
      for (const subject of subjectsOf(pending)) {
        if (!firstWith.has(subject)) firstWith.set(subject, index);
        leaders[leaderOf(index)] = leaderOf(firstWith.get(subject) as number);
      }
    });
    const groups = new Map<number, PendingCommand[]>();
    open.forEach((pending, index) => {
      const group = groups.get(leaderOf(index)) ?? [];
      group.push(pending);
      groups.set(leaderOf(index), group);
    });
    return [...groups.values()].map((entries) => new Job(entries));
  }
}

function subjectsOf({ command, itemKeys, footprint }: PendingCommand): string[] {
  const subjects = itemKeys.map(({ key }) => pairKey('item', key));
  const owner = footprint?.owner ?? (command.type === 'deduct' ? command.owner : null);
  if (owner !== null) subjects.push(pairKey('owner', owner));
  if ('deductionId' in command) subjects.push(pairKey('deduction', command.deductionId));
  else if ('id' in command) subjects.push(pairKey(command.type, command.id));
  return subjects;
}

/** What one transaction carries: the leading tickets of each of its jobs. */
export interface Batch {
  jobs: Job[];
  entries: PendingCommand[];
  /** The job of each ticket. */
  jobOf: Job[];
}

/** Removes the jobs of the next batch from the head of a queue. */
export function takeBatch(queue: Job[]): Batch {
  const batch: Batch = { jobs: [], entries: [], jobOf: [] };
  let [taken, lines, entriesMax] = [0, 0, BATCH_ENTRIES_MAX];
  const isFull = (): boolean => batch.entries.length >= entriesMax || lines >= BATCH_LINES_MAX;
  for (const job of queue) {
    if (!job.isDone) {
      entriesMax = Math.min(entriesMax, job.batchEntriesMax);
      if (isFull()) break;
      batch.jobs.push(job);
      for (const pending of job.open) {
        if (isFull()) break;
        batch.entries.push(pending);
        batch.jobOf.push(job);
        lines += pending.itemKeys.length;
      }
    }
    taken++;
  }
  queue.splice(0, taken);
  return batch;
}
