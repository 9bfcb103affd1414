import type { Result, SessionSettings } from '../../dist/db/connection.js';
import { DatabaseError } from '../../dist/db/failure.js';
import type { Sql, Value } from '../../dist/db/sql.js';
import type { Timer } from '../world/clock.js';
import type { World } from '../world/world.js';
import { Operation } from './flavor.js';
import { queryOf } from './plain-sql.js';
import { Storage, Transaction, type Work } from './storage.js';

const NOTHING: Result = { rows: [], matched: 0 };

export type Reply = Result[] | DatabaseError;

export interface Request {
  statements: readonly Sql[];
  /** Something that befalls it just before one of its statements. */
  mishap?: { at: number; stallMs?: number; error?: DatabaseError };
}

export class Server {
  readonly storage = new Storage();
  readonly backends = new Set<Backend>();
  /** Its clock is this far ahead of virtual time. */
  offsetMs = Date.UTC(2026, 0, 1);
  downUntilMs = 0;
  onCommit: (transaction: Transaction) => void = () => {};

  constructor(
    readonly world: World,
    /** The longest that a commit takes to reach the disk. */
    readonly flushMs: number,
  ) {}

  get nowMs(): number {
    return Math.floor(this.world.clock.nowMs + this.offsetMs);
  }
}

/** The server's side of one connection. As in PostgreSQL, any error undoes the whole transaction. */
export class Backend {
  transaction: Transaction | undefined;
  /** The client has gone. What it had sent is still carried out. */
  orphaned = false;
  /** It is at work on a request. */
  busy = false;
  /** Between BEGIN and its COMMIT or ROLLBACK. */
  private inBlock = false;
  private failed = false;
  private lockWaitMs: number;
  private timer: Timer | undefined;
  /** Starts the request that came while it was busy. */
  private queued: (() => void) | undefined;

  constructor(
    private readonly server: Server,
    private readonly name: string,
    private readonly settings: Pick<SessionSettings, 'lockWaitMs' | 'idleTransactionMs'>,
    private readonly onEnded: () => void = () => {},
  ) {
    this.lockWaitMs = settings.lockWaitMs;
    server.backends.add(this);
  }

  /** A backend that is ended meanwhile never replies. */
  serve(request: Request, reply: (reply: Reply) => void): void {
    const { world, backends } = this.server;
    if (!backends.has(this)) return;
    if (this.busy) {
      this.queued = () => this.serve(request, reply);
      return;
    }
    const work = this.carryOut(request);
    const after = (ms: number, action: () => void): void => {
      this.timer?.cancel();
      this.timer = world.clock.after(ms, action);
    };
    const proceed = (failure?: unknown): void => {
      const step = failure ? work.throw(failure) : work.next();
      if (step.done) {
        this.busy = false;
        if (this.transaction) after(this.settings.idleTransactionMs, () => this.endIdle());
        const { queued } = this;
        this.queued = undefined;
        if (!this.orphaned) reply(step.value);
        if (queued) queued();
        else if (this.orphaned) this.end();
      } else if (typeof step.value === 'number') after(step.value, proceed);
      else {
        world.tally.paths.add('a lock is waited for');
        after(this.lockWaitMs, () => proceed(new DatabaseError('lock_timeout', 'lock timeout')));
        try {
          this.transaction?.queueFor(step.value, () => after(0, proceed));
        } catch (deadlock) {
          world.tally.paths.add('a circle of waits');
          after(0, () => proceed(deadlock));
        }
      }
    };
    this.busy = true;
    after(world.random.delay(0.05, 0.4), proceed);
  }

  hangUp(): void {
    this.orphaned = true;
    if (!this.busy) this.end();
  }

  end(): void {
    if (!this.server.backends.delete(this)) return;
    this.timer?.cancel();
    this.rollBack();
    this.onEnded();
  }

  private endIdle(): void {
    this.server.world.tally.paths.add('an idle transaction is ended');
    this.end();
  }

  private *carryOut({ statements, mishap }: Request): Work<Reply> {
    const { world } = this.server;
    const results: Result[] = [];
    try {
      for (const statement of statements) {
        if (mishap?.at === results.length) {
          if (mishap.error) throw mishap.error;
          yield mishap.stallMs ?? 0;
        }
        // Other connections get their turns between the statements of one request.
        if (results.length > 0 && world.random.chance(0.1)) yield world.random.delay(0.02, 1);
        results.push(yield* this.execute(statement));
      }
      return results;
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      world.note(this.name, error.message);
      this.rollBack();
      this.failed = this.inBlock;
      error.statementsRun = results.length;
      return error;
    }
  }

  private *execute(statement: Sql): Work<Result> {
    const { server } = this;
    const values: Value[] = [server.nowMs];
    const operation = statement instanceof Operation ? statement : undefined;
    const text =
      operation?.verb ?? statement.render({ identifier: String, value: (one) => (values.push(one) && '?') || '' });
    server.world.note(this.name, text, () => (operation ? [operation.table.name, operation.cells] : values.slice(1)));
    if (text === 'COMMIT' || text === 'ROLLBACK') {
      if (text === 'COMMIT') yield* this.commit();
      else this.rollBack();
      [this.inBlock, this.failed, this.lockWaitMs] = [false, false, this.settings.lockWaitMs];
      return NOTHING;
    }
    if (this.failed) throw new DatabaseError('other', 'the transaction is aborted');
    if (text === 'SELECT CLOCK AS now_ms') return { rows: [{ now_ms: server.nowMs }], matched: 0 };
    this.transaction ??= new Transaction(server.storage);
    let result = NOTHING;
    if (text === 'BEGIN') this.inBlock = true;
    else if (text === 'SET lock_timeout = ?') this.lockWaitMs = Number(values[1]);
    else result = yield* operation ? operation.work(this.transaction) : queryOf(text)(this.transaction, values);
    if (!this.inBlock) yield* this.commit();
    return result;
  }

  private *commit(): Work<void> {
    const { transaction, server } = this;
    const writes = transaction && transaction.writes.size > 0;
    if (writes) yield server.world.random.delay(server.flushMs / 4, server.flushMs);
    transaction?.commit();
    this.transaction = undefined;
    if (writes) server.onCommit(transaction);
  }

  private rollBack(): void {
    this.transaction?.release();
    this.transaction = undefined;
  }
}
