import type { Context } from '../context.js';
import { closedError } from '../queue/intake.js';
import { Periodic } from '../upkeep/periodic.js';
import { checkFollow, type EventHandler, type FollowOptions } from './follow-options.js';
import { Follower } from './follower.js';
import { EventReader } from './reader.js';
import { eventDropper } from './retention.js';

/** With no reader, numbering serves only to keep the outbox small. */
const UNREAD_PAUSE_MS = 1000;
const BACKLOG_PAUSE_MS = 10;

/** The feed of one open stock: its readers, its followers, and the work that keeps it numbered and bounded. */
export class Feed {
  readonly reader: EventReader;
  private readonly tasks: Periodic[];
  private readonly followers = new Set<Follower>();

  constructor(
    private readonly context: Context,
    eventDays: number | undefined,
  ) {
    this.reader = new EventReader(context);
    const { head } = this.reader;
    const numbering = new Periodic(
      context.health.watch('Numbering events', () => head.look(0, false)),
      () => (head.behind ? BACKLOG_PAUSE_MS : UNREAD_PAUSE_MS),
    );
    this.tasks = [eventDropper(context, eventDays), ...(context.store.flavor.oneWriter ? [] : [numbering])];
  }

  start(): void {
    for (const task of this.tasks) void task.start();
  }

  async follow(options: FollowOptions, handler: EventHandler): Promise<void> {
    checkFollow(options, handler);
    if (this.reader.stopped) throw closedError();
    const follower = new Follower(this.context, this.reader, options, handler);
    this.followers.add(follower);
    await follower.done.finally(() => this.followers.delete(follower));
  }

  /** Readers that wait are answered with what there is, and followers end. */
  async stop(): Promise<void> {
    this.reader.stopped = true;
    await Promise.all([...this.tasks, ...this.followers].map((each) => each.stop()));
    await this.reader.head.idle();
  }
}
