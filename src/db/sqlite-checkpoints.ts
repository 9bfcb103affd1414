import { closeSync, fsyncSync, openSync, statSync } from 'node:fs';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';

/** A checkpoint copies a page once, however often it was written, so rarer ones cost less in all. */
const LOG_BYTES_MAX = 32 * 2 ** 20;
/** Nobody writes while a checkpoint waits for readers, so it waits only for short ones. */
const WAIT_MS = 50;
/** Another connection's checkpoint takes this long only on a very slow disk, or if its process is frozen. */
const TURN_WAIT_MS = 2000;
/**
 * The pause after each wait in vain, of which the last repeats. The first ones are short, because SQLite does not say
 * who was in the way, and it is often a writer that took the lock first.
 */
const PAUSES_MS = [0, 0, 30, 100, 300, 1000];
/** A look at the log's size after each commit would cost a lone caller a seventh of its rate. */
const LOOK_EVERY_MS = 10;

const nap = new Int32Array(new SharedArrayBuffer(4));

/** `log` and `checkpointed` count frames. They are -1 where another connection is making a checkpoint. */
type Progress = Record<'busy' | 'log' | 'checkpointed', number>;

/**
 * Takes the place of SQLite's automatic checkpoint. That one lets others write meanwhile, and the log starts again only
 * once all of it is copied. So beside another busy writer, or readers that overlap, the log would grow without end.
 */
export class Checkpoints {
  private readonly logPath: string | undefined;
  /** The waits in vain since the log was last small, and how far it could be copied at the last of them. */
  private stuck: { waits: number; frames: number; untilMs: number } | undefined;
  private lookedAtMs = -Infinity;

  constructor(private readonly database: DatabaseSyncInstance) {
    // The file is cut back to this limit when the log starts again, so a larger file means a longer log.
    database.exec(`PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${LOG_BYTES_MAX}`);
    const { file } = database.prepare('PRAGMA database_list').get() as { file: string };
    this.logPath = file ? `${file}-wal` : undefined;
  }

  /** Call it straight after a commit, before a rival has taken the write lock. */
  afterCommit(): void {
    if (performance.now() - this.lookedAtMs < LOOK_EVERY_MS) return;
    try {
      if (!this.logPath || statSync(this.logPath).size <= LOG_BYTES_MAX) this.stuck = undefined;
      else if (this.isWorthAWait()) this.restartLog();
    } catch {
      // The commit stands, and the next one tries again. A fault of the disk fails a write soon enough.
    }
    this.lookedAtMs = performance.now();
  }

  /** Puts every commit on disk, whoever made it. SQLite has no lock on the log, so closing it here lets go of none. */
  flushLog(): null {
    if (!this.logPath) return null;
    const log = openSync(this.logPath, 'r+');
    try {
      fsyncSync(log);
      return null;
    } finally {
      closeSync(log);
    }
  }

  /** It is not while the log can be copied no further than last time, for then the same reader is still in the way. */
  private isWorthAWait(): boolean {
    const { stuck } = this;
    if (!stuck) return true;
    return performance.now() >= stuck.untilMs && this.checkpoint('PASSIVE').checkpointed !== stuck.frames;
  }

  private restartLog(): void {
    this.database.exec(`PRAGMA busy_timeout = ${WAIT_MS}`);
    try {
      const { busy, checkpointed } = this.restartInTurn();
      const waits = this.stuck?.waits ?? 0;
      const untilMs = performance.now() + (PAUSES_MS[Math.min(waits, PAUSES_MS.length - 1)] as number);
      this.stuck = busy ? { waits: waits + 1, frames: checkpointed, untilMs } : undefined;
    } finally {
      this.database.exec('PRAGMA busy_timeout = 0');
    }
  }

  /** Waits for another connection's checkpoint, since to write on would keep the lock from it. */
  private restartInTurn(): Progress {
    const deadlineMs = performance.now() + TURN_WAIT_MS;
    for (;;) {
      const progress = this.checkpoint('RESTART');
      if (progress.log >= 0 || performance.now() > deadlineMs) return progress;
      Atomics.wait(nap, 0, 0, 1);
    }
  }

  private checkpoint(mode: 'PASSIVE' | 'RESTART'): Progress {
    return this.database.prepare(`PRAGMA wal_checkpoint(${mode})`).get();
  }
}
