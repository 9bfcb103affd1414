/** Each way is timed for this long before the two are compared. */
const WINDOW_MS = 40;
/** The slower way gets one window in this many, in case the load or the disk has changed. */
const TRIAL_EVERY = 25;
/** A pause this long between two batches is a lull, and says nothing about either way. */
const LULL_MS = 200;
/** A hiccup only ever slows a window. So a way is judged by its best one, of which this share is left after each. */
const BEST_FADES_TO = 0.95;

/**
 * Tells whether a rush should be sent in halves. The next half is then decided while the last one commits, but there are
 * twice as many commits. That wins where a flush is quick and loses where it is slow, so both ways are timed.
 */
export class OverlapTuner {
  halves = true;
  /** Commands a millisecond, for whole batches and for halves. */
  private readonly rates = [0, 0];
  private windows = 0;
  private commands = 0;
  private startedMs = Number.NEGATIVE_INFINITY;
  private lastMs = Number.NEGATIVE_INFINITY;

  /** Notes that a batch of a rush has been carried. */
  record(commands: number): void {
    const nowMs = performance.now();
    const afterLull = nowMs - this.lastMs > LULL_MS;
    this.lastMs = nowMs;
    this.commands += commands;
    if (!afterLull && nowMs - this.startedMs < WINDOW_MS) return;
    if (!afterLull) this.endWindow(this.commands / (nowMs - this.startedMs));
    [this.commands, this.startedMs] = [0, nowMs];
  }

  private endWindow(rate: number): void {
    const way = Number(this.halves);
    this.rates[way] = Math.max(rate, (this.rates[way] as number) * BEST_FADES_TO);
    const [whole, halved] = this.rates as [number, number];
    const trial = whole === 0 || ++this.windows % TRIAL_EVERY === 0;
    this.halves = halved >= whole !== trial;
  }
}
