// The thread behind one SQLite connection. Lock waits and disk flushes block here, and not on the event loop.
import { createRequire } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import type * as Sqlite from '@photostructure/sqlite';
import { Checkpoints } from './sqlite-checkpoints.js';
import { Courtesy } from './sqlite-courtesy.js';
import { type Gate, haltIfExiting, inside } from './sqlite-exit.js';
import { type Bound, type Grid, Statements } from './sqlite-statements.js';

/** A long round trip comes in parts, so that the thread works on one while the next is made. */
export interface Part {
  statements: Bound[];
  last: boolean;
  /** The round trip fails at once if the one before it did. */
  behind: boolean;
}

export type Reply = Grid[] | { message: string; errcode: number | undefined; statementsRun: number };

/** The thread asks with it whether the main thread is awake, which sends it back. */
export type Ping = 'ping';

export interface Settings {
  path: string;
  lockWaitMs: number;
  givesWay: boolean | undefined;
  gate: Gate;
}

interface Opened {
  database: Sqlite.DatabaseSyncInstance;
  statements: Statements;
  checkpoints: Checkpoints;
  courtesy: Courtesy | undefined;
}

const BUSY = 5;
const BUSY_SNAPSHOT = 517;
// fullfsync is for macOS, whose plain fsync stops at the drive's cache.
const SETTINGS = `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON`;
const WRITES_NOTHING = /^\s*(SELECT|BEGIN|COMMIT|ROLLBACK)/;
const { path, lockWaitMs, givesWay, gate } = workerData as Settings;
const { DatabaseSync }: typeof Sqlite = inside(gate, () => createRequire(import.meta.url)('@photostructure/sqlite'));
const pause = new Int32Array(new SharedArrayBuffer(4));
let opened: Opened | undefined;
/** Whether the transaction under way may have written. Only a writer makes checkpoints, so that no read waits for one. */
let wrote = false;

// SQLite's own busy handler sleeps for longer and longer, so a busy rival would keep the lock for seconds.
function patiently<Outcome>(work: () => Outcome): Outcome {
  const deadlineMs = performance.now() + lockWaitMs;
  for (;;) {
    haltIfExiting(gate);
    try {
      return work();
    } catch (error) {
      if ((((error as { errcode?: number }).errcode ?? 0) & 0xff) !== BUSY || performance.now() > deadlineMs)
        throw error;
      Atomics.wait(pause, 0, 0, 0.2 + Math.random());
    }
  }
}

function open(): Opened {
  if (opened) return opened;
  const database = new DatabaseSync(path, { timeout: 0 });
  try {
    patiently(() => database.exec(SETTINGS));
    const checkpoints = patiently(() => new Checkpoints(database));
    database.function('lastunit_flush_log', () => checkpoints.flushLog());
    opened = {
      database,
      statements: new Statements(database),
      checkpoints,
      courtesy: givesWay
        ? new Courtesy(database, gate, () => parentPort?.postMessage('ping' satisfies Ping))
        : undefined,
    };
  } catch (error) {
    database.close();
    throw error;
  }
  return opened;
}

const GAVE_WAY: Reply = {
  message: 'the transaction was rolled back, because a synchronous call kept its thread waiting',
  errcode: BUSY_SNAPSHOT,
  statementsRun: 0,
};

/** Adds to the reply so far. Nothing runs after a failure. */
function extend(reply: Reply, request: Bound[]): Reply {
  if (!Array.isArray(reply)) return reply;
  try {
    const { statements, courtesy } = open();
    if (courtesy?.gaveWay && request[0]?.text !== 'ROLLBACK') return GAVE_WAY;
    wrote ||= request.some(({ text }) => !WRITES_NOTHING.test(text));
    for (const bound of request) {
      reply.push(patiently(() => statements.run(bound)));
      courtesy?.ran(bound.text);
    }
    return reply;
  } catch (error) {
    const { message, errcode } = error as Error & { errcode?: number };
    return { message, errcode, statementsRun: reply.length };
  }
}

const NOT_RUN: Reply = { message: 'the transaction before it failed', errcode: undefined, statementsRun: 0 };
let reply: Reply = [];
let lastFailed = false;

function take(part: Part | Ping | null): void {
  opened?.courtesy?.stop();
  if (part === 'ping') return void opened?.courtesy?.watch();
  if (!part) {
    opened?.database.close();
    parentPort?.close();
    return;
  }
  reply = part.behind && lastFailed ? NOT_RUN : extend(reply, part.statements);
  if (!part.last) return;
  parentPort?.postMessage(reply);
  lastFailed = !Array.isArray(reply);
  reply = [];
  opened?.courtesy?.watch();
  if (!wrote || opened?.database.isTransaction) return;
  wrote = false;
  opened?.checkpoints.afterCommit();
}

parentPort?.on('message', (part: Part | Ping | null) => inside(gate, () => take(part)));
