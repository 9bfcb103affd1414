/** Runs a task again and again, with a pause after each run. The task must not throw: see `Health.watch`. */
export class Periodic {
  stopped = false;
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> | undefined;

  constructor(
    private readonly task: () => Promise<void>,
    private readonly pauseMs: () => number,
  ) {}

  /** Resolves when the first run has ended. */
  start(): Promise<void> {
    this.running = this.task().then(() => {
      if (!this.stopped) this.timer = setTimeout(() => this.start(), this.pauseMs()).unref();
    });
    return this.running;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.running;
  }
}
