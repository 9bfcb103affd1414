import type { Progress } from '../files/table/source.js';

const LABELS = { read: 'Reading', check: 'Checking', write: 'Writing', replay: 'Replaying' };
const BAR_WIDTH = 24;

/** A bar on a terminal. Elsewhere, as in a log, a line every two seconds and at the end of the work. */
export class ProgressBar {
  private readonly isTerminal = process.stderr.isTTY;
  private drawnAt = this.isTerminal ? Number.NEGATIVE_INFINITY : performance.now();

  readonly update = ({ phase, done, total }: Progress): void => {
    const isLast = done === total && (phase === 'write' || phase === 'replay');
    if (!isLast && performance.now() - this.drawnAt < (this.isTerminal ? 100 : 2000)) return;
    this.drawnAt = performance.now();
    const share = total > 0 ? Math.min(done / total, 1) : 0;
    const bar = '#'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
    const amount = phase === 'read' ? `${(done / 2 ** 20).toFixed(1)} MiB` : `${done}/${total}`;
    const text = `${LABELS[phase].padEnd(9)} ${total > 0 ? `[${bar}] ${Math.floor(share * 100)}% ` : ''}${amount}`;
    process.stderr.write(this.isTerminal ? `\r${text}\x1b[K` : `${text}\n`);
  };

  clear(): void {
    if (this.isTerminal) process.stderr.write('\r\x1b[K');
  }
}
