/** A process, as far as time is concerned. */
export interface Owner {
  crashed: boolean;
  frozenUntilMs: number;
}

/** It has as much of Node's `Timeout` as the engine uses. */
export class Timer {
  constructor(
    public atMs: number,
    readonly serial: number,
    public action: (() => void) | undefined,
    readonly owner: Owner | undefined,
  ) {}

  cancel(): void {
    this.action = undefined;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

const isBefore = (first: Timer, second: Timer): boolean =>
  first.atMs < second.atMs || (first.atMs === second.atMs && first.serial < second.serial);

/** Virtual time. It runs one timer at a time, and all the promises that this settles, before the next. */
export class Clock {
  nowMs = 0;
  /** The process whose code is running. A timer that it sets stops with it. */
  running: Owner | undefined;
  private readonly heap: Timer[] = [];
  private serial = 0;

  after(delayMs: number, action: () => void, owner?: Owner): Timer {
    const timer = new Timer(this.nowMs + delayMs, this.serial++, action, owner);
    this.add(timer);
    return timer;
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Runs timers until `isOver`, or until there are none. */
  run(isOver: () => boolean, onError: (error: unknown) => void): Promise<void> {
    return new Promise((resolve) => {
      // A tick that is queued from a microtask runs only when no microtask is left.
      const settle = (): void => process.nextTick(step);
      const step = (): void => {
        const timer = isOver() ? undefined : this.next();
        if (timer) {
          this.nowMs = timer.atMs;
          this.running = timer.owner;
          try {
            timer.action?.();
          } catch (error) {
            onError(error);
          }
          void SETTLED.then(settle);
        } else resolve();
      };
      void SETTLED.then(settle);
    });
  }

  private next(): Timer | undefined {
    for (let timer = this.take(); timer; timer = this.take()) {
      const { action, owner, atMs } = timer;
      if (!action || owner?.crashed) continue;
      if (!owner || owner.frozenUntilMs <= atMs) return timer;
      timer.atMs = owner.frozenUntilMs;
      this.add(timer);
    }
    return undefined;
  }

  private add(timer: Timer): void {
    const { heap } = this;
    let at = heap.length;
    for (let up = (at - 1) >> 1; at > 0 && isBefore(timer, heap[up] as Timer); up = (at - 1) >> 1) {
      heap[at] = heap[up] as Timer;
      at = up;
    }
    heap[at] = timer;
  }

  private take(): Timer | undefined {
    const { heap } = this;
    const first = heap[0];
    const last = heap.pop();
    if (!last || last === first) return first;
    let at = 0;
    for (let down = 1; down < heap.length; down = 2 * at + 1) {
      if (down + 1 < heap.length && isBefore(heap[down + 1] as Timer, heap[down] as Timer)) down++;
      if (!isBefore(heap[down] as Timer, last)) break;
      heap[at] = heap[down] as Timer;
      at = down;
    }
    heap[at] = last;
    return first;
  }
}

const SETTLED = Promise.resolve();
