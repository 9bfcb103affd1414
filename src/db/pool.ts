import type { Session } from './connection.js';
import { DatabaseError } from './failure.js';

interface Idle {
  session: Session;
  sinceMs: number;
}

/** Lends sessions, the most recently used first, and opens them as they are needed. */
export class Pool {
  private readonly idle: Idle[] = [];
  private readonly waiting: (() => void)[] = [];
  private lent = 0;
  private closing: Promise<void> | undefined;
  private onDrained: (() => void) | undefined;

  constructor(
    private readonly connect: () => Promise<Session>,
    private readonly size: number,
    /** A session that has been idle for longer is not trusted: the server may be about to end it. */
    private readonly idleMsMax: number,
  ) {}

  get isAwaited(): boolean {
    return this.waiting.length > 0;
  }

  async acquire(): Promise<Session> {
    if (this.closing) throw new DatabaseError('other', 'the connections are closed');
    if (this.lent < this.size) this.lent++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    for (let idle = this.idle.pop(); idle; idle = this.idle.pop()) {
      if (!idle.session.broken && performance.now() - idle.sinceMs < this.idleMsMax) return idle.session;
      void idle.session.close();
    }
    try {
      return await this.connect();
    } catch (error) {
      this.freePlace();
      throw error;
    }
  }

  release(session: Session): void {
    this.idle.push({ session, sinceMs: performance.now() });
    this.freePlace();
  }

  /** Waits for the sessions that are lent, then closes them all. */
  close(): Promise<void> {
    this.closing ??= new Promise<void>((resolve) => {
      if (this.lent === 0) resolve();
      else this.onDrained = resolve;
    }).then(async () => {
      await Promise.all(this.idle.splice(0).map(({ session }) => session.close()));
    });
    return this.closing;
  }

  private freePlace(): void {
    const next = this.waiting.shift();
    if (next) next();
    else if (--this.lent === 0) this.onDrained?.();
  }
}
