// The driver that the engine is given, and the faults that befall single requests.
import { COMMIT, type Driver, type Result, type Session, type SessionSettings } from '../../dist/db/connection.js';
import { DatabaseError } from '../../dist/db/failure.js';
import type { Sql } from '../../dist/db/sql.js';
import type { Owner } from '../world/clock.js';
import { Operation, store } from './flavor.js';
import { Backend, type Reply, type Request, type Server } from './server.js';

/** The chance that a request meets a fault. */
export interface FaultRates {
  commit: number;
  /** For the commit of a large batch, during which the engine may decide the next. */
  largeCommit: number;
  other: number;
  /** The longest delay that a fault brings. */
  delayMs: number;
}

export const CALM: FaultRates = { commit: 0, largeCommit: 0, other: 0, delayMs: 0 };

const KINDS = ['lost', 'late', 'slow', 'lost answer', 'late answer', 'deadlock'] as const;

const isLarge = (statement: Sql): boolean => statement instanceof Operation && statement.cells.length >= 24;

export interface Host extends Owner {
  name: string;
  links: Set<Link>;
}

export class Network {
  rates = CALM;
  private opened = 0;

  constructor(readonly server: Server) {}

  driverFor(host: Host): Driver {
    const { server } = this;
    const { clock, random } = server.world;
    return {
      dialect: store.dialect,
      connect: (_url, settings) =>
        new Promise((resolve, reject) => {
          const answer = (): void => {
            if (clock.nowMs < server.downUntilMs) reject(new DatabaseError('connection', 'connection refused'));
            else resolve(new Link(this, host, `${host.name}/${++this.opened}`, settings));
          };
          clock.after(random.delay(0.2, 2), answer, host);
        }),
      borrow: () => Promise.reject(new Error('The simulator has no transactions of callers')),
    };
  }
}

export class Link implements Session {
  broken = false;
  readonly runBehind: Session['runBehind'];
  private readonly backend: Backend;
  private answered: Promise<Result[]> | undefined;
  /** For the requests that are not answered yet, oldest first. */
  private readonly settlers: ((reply: Reply) => void)[] = [];
  /** A line keeps its order: nothing gets past a lost request or a lost answer, or overtakes a late one. */
  private losesRequests = false;
  private losesAnswers = false;
  private lastAnswerMs = 0;

  constructor(
    private readonly network: Network,
    private readonly host: Host,
    private readonly name: string,
    settings: SessionSettings,
  ) {
    this.backend = new Backend(network.server, name, settings, () => this.breakSoon());
    host.links.add(this);
    // Only some drivers can.
    if (!network.server.world.random.chance(0.5)) return;
    this.runBehind = (statements) => {
      network.server.world.tally.paths.add('a commit is sent behind another');
      return this.ask(statements);
    };
  }

  run(statements: readonly Sql[]): Promise<Result[]> {
    // A request waits for the one before it, as with the real drivers.
    if (this.settlers.length > 0) return Promise.allSettled([this.answered]).then(() => this.run(statements));
    return this.ask(statements);
  }

  async close(): Promise<void> {
    this.break();
  }

  /** The process has died, and hears nothing more. */
  abandon(): void {
    this.backend.hangUp();
  }

  private ask(statements: readonly Sql[]): Promise<Result[]> {
    if (this.broken) return Promise.reject(new DatabaseError('connection', 'the connection is closed'));
    this.answered = new Promise((resolve, reject) => {
      this.settlers.push((reply) => (reply instanceof DatabaseError ? reject(reply) : resolve(reply)));
      if (!this.losesRequests) this.send(statements);
    });
    return this.answered;
  }

  private send(statements: readonly Sql[]): void {
    const { server, rates } = this.network;
    const { world } = server;
    const { random, clock } = world;
    const commits = statements.at(-1) === COMMIT;
    const rate = !commits ? rates.other : statements.some(isLarge) ? rates.largeCommit : rates.commit;
    const kind = random.chance(rate) ? random.pick(KINDS) : undefined;
    const request: Request = { statements };
    let answerMs = random.delay(0.05, 0.4);
    if (kind) {
      world.fault(this.name, `${commits ? 'commit' : 'statement'}: ${kind}`);
      const last = statements.length - 1;
      const at = random.chance(0.4) ? last : random.whole(0, last);
      const delayMs = random.delay(2, rates.delayMs);
      if (kind === 'lost') request.statements = statements.slice(0, at);
      if (kind === 'lost') this.losesRequests = true;
      if (kind === 'late' || kind === 'slow') request.mishap = { at, stallMs: delayMs };
      if (kind === 'deadlock') request.mishap = { at, error: new DatabaseError('conflict', 'deadlock detected') };
      if (kind === 'late answer') answerMs = delayMs;
      // A late request is still on its way, or at work in the server, when its client is told that the line is dead.
      if (kind === 'late') this.breakSoon();
    }
    this.backend.serve(request, (reply) => {
      if (kind === 'lost' || kind === 'lost answer' || kind === 'late') this.losesAnswers = true;
      if (this.losesAnswers) return this.breakSoon();
      this.lastAnswerMs = Math.max(clock.nowMs + answerMs, this.lastAnswerMs + 0.001);
      clock.after(this.lastAnswerMs - clock.nowMs, () => this.settlers.shift()?.(reply), this.host);
    });
  }

  private breakSoon(): void {
    const { clock, random } = this.network.server.world;
    if (!this.broken) clock.after(random.delay(0.1, 2), () => this.break(), this.host);
  }

  private break(): void {
    this.broken = true;
    this.host.links.delete(this);
    this.backend.hangUp();
    for (const settle of this.settlers.splice(0)) settle(new DatabaseError('connection', 'the connection was lost'));
  }
}
