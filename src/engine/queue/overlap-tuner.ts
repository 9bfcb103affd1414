/** Each way is timed for this long before the two are compared. */
const WINDOW_MS = 40;
/**
 * The slower way gets a window after 2, 4, 8 and so on up to this many, in case the load or the disk has changed.
 * One trial proves little: its code may be cold, or the system may have left both sides on one core.
 */
const TRIAL_EVERY_MAX = 32;
/** A way whose rate leaps by this much is under a new load, of which the other's rate says nothing. */
const LEAP = 1.25;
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
  private trialEvery = 2;
  private windowsSinceTrial = 0;
  private commands = 0;
  private startedMs = Number.NEGATIVE_INFINITY;
  private lastMs = Number.NEGATIVE_INFINITY;

  /** Notes that a batch of a rush has been carried. */
  record(commands: number, nowMs: number = performance.now()): void {
    const afterLull = nowMs - this.lastMs > LULL_MS;
    this.lastMs = nowMs;
    this.commands += commands;
    if (!afterLull && nowMs - this.startedMs < WINDOW_MS) return;
    if (!afterLull) this.endWindow(this.commands / (nowMs - this.startedMs));
    [this.commands, this.startedMs] = [0, nowMs];
  }

  private get halvesLead(): boolean {
    const [whole, halved] = this.rates as [number, number];
    return halved >= whole;
  }

  private endWindow(rate: number): void {
    const way = Number(this.halves);
    const best = this.rates[way] as number;
    const halvesLed = this.halvesLead;
    this.rates[way] = Math.max(rate, best * BEST_FADES_TO);
    if (this.halvesLead !== halvesLed || rate > best * LEAP) this.trialEvery = 2;
    const trial = ++this.windowsSinceTrial > this.trialEvery;
    if (trial) [this.windowsSinceTrial, this.trialEvery] = [0, Math.min(2 * this.trialEvery, TRIAL_EVERY_MAX)];
    this.halves = this.halvesLead !== trial;
  }
}
