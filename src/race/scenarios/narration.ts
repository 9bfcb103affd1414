import type { Row } from '../../db/connection.js';
import { withSlot } from '../contenders/contender.js';
import type { Scheme } from '../contenders/schemes.js';
import type { Step } from '../report/report.js';
import type { Halt, Job } from '../workers/stall.js';

type Told = Pick<Step, 'action' | 'outcome'>;

export function showJob(job: Job): string {
  if ('slot' in job) return `adds ${job.slot}`;
  return job.quantity > 0 ? `buys ${job.quantity}` : `returns ${-job.quantity}`;
}

/** The column that is written, and the one that the scheme guards it with. */
export function showRow({ condition }: Scheme, row: Row): string {
  const value = 'stock' in row ? `stock ${row.stock}` : `[${row.route_times}]`;
  const guard = condition?.(row, 0) ?? '';
  return /^(version|update_time)/.test(guard) ? `${value}, ${guard.replace(' =', '')}` : value;
}

function showWrite({ condition, subtracts }: Scheme, job: Job, read: Row): string {
  const quantity = 'quantity' in job ? job.quantity : 0;
  const stock = subtracts ? `stock - ${quantity}` : Number(read.stock) - quantity;
  const setting = 'slot' in job ? `route_times = [${withSlot(read.route_times, job.slot)}]` : `stock = ${stock}`;
  return `SET ${setting}${condition ? ` WHERE ${condition(read, quantity)}` : ''}`;
}

/** What an actor did between its last read, if it made one, and this halt. Without a halt, it is still waiting. */
export function tell(scheme: Scheme, job: Job, read: Row | undefined, halt: Halt | undefined): Told[] {
  if (!halt) return [{ action: 'asks for the lock', outcome: 'waits' }];
  const write = showWrite(scheme, job, read ?? {});
  if ('read' in halt) {
    const reading = { action: read ? 'reads again' : 'reads', outcome: showRow(scheme, halt.read) };
    return read ? [{ action: write, outcome: 'no row matches' }, reading] : [reading];
  }
  if (halt.accepted) return [{ action: write, outcome: 'accepted' }];
  return [
    read ? { action: 'finds too little', outcome: 'refused' } : { action: write, outcome: 'no row matches: refused' },
  ];
}
