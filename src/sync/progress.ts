import { Counter, Gauge, Registry } from 'prom-client';
import type { Parking } from './store/parked.js';

/** A pino logger fits, as does `console`. */
export interface SyncLog {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

export interface Totals {
  /** Changes that became their rows' stored images. */
  applied: number;
  /** Repeats, and changes that a newer one to the same row had overtaken. */
  superseded: number;
  /** Events about tables that are not in the config. */
  skipped: number;
  /** Rows of the target that were inserted, updated or deleted. */
  written: number;
  /** Events that `capture` has had acknowledged. */
  captured: number;
}

/** How long the lag of the last batch stands for the present. */
const LAG_MEMORY_MS = 10_000;
const NAMES_MAX = 1000;
const LOGGED_PARKINGS_MAX = 10;

export const logParked = (log: SyncLog, { kind, origin, reason }: Parking): void =>
  log.warn({ kind, origin, reason }, 'parked');

/** Counts what happens, for the logs and for Prometheus. */
export class Progress {
  readonly totals: Totals = { applied: 0, superseded: 0, skipped: 0, written: 0, captured: 0 };
  parked: Record<string, number> = {};
  /** Messages that are yet to be applied, by the partitions that this process reads. */
  readonly backlog = new Map<string, number>();
  /** When the source made the oldest change whose group is postponed. */
  postponedSinceMs = Number.POSITIVE_INFINITY;
  /** The bytes of WAL that a PostgreSQL source keeps for the slot. */
  retainedBytes: number | undefined;
  private readonly underWay = new Set<{ sinceMs: number }>();
  private last = { lagMs: 0, atMs: 0 };
  private readonly skippedTables = new Set<string>();

  constructor(
    private readonly target: string,
    readonly log: SyncLog,
  ) {}

  /** Counts changes that the source made at `sinceMs` as lagging until they are `done`. */
  async pending(sinceMs: number, done: Promise<void>): Promise<void> {
    const entry = { sinceMs };
    this.underWay.add(entry);
    await done.finally(() => this.underWay.delete(entry));
    if (Number.isFinite(sinceMs)) this.last = { lagMs: Date.now() - sinceMs, atMs: Date.now() };
  }

  committed(counts: Pick<Totals, 'applied' | 'superseded' | 'written'>, parkings: readonly Parking[]): void {
    this.totals.applied += counts.applied;
    this.totals.superseded += counts.superseded;
    this.totals.written += counts.written;
    for (const parking of parkings.slice(0, LOGGED_PARKINGS_MAX)) logParked(this.log, parking);
  }

  skipped(counts: ReadonlyMap<string, number>): void {
    for (const [table, count] of counts) {
      this.totals.skipped += count;
      if (this.skippedTables.has(table) || this.skippedTables.size >= NAMES_MAX) continue;
      this.skippedTables.add(table);
      this.log.warn({ table }, 'skipping the events of a table that is not in the config');
    }
  }

  report(): void {
    this.log.info(
      { ...this.totals, ...this.lag(), retainedBytes: this.retainedBytes, parked: this.parked },
      'progress',
    );
  }

  /** The metrics, in Prometheus's text format. */
  metrics(): Promise<string> {
    const registry = new Registry();
    registry.setDefaultLabels({ target: this.target });
    const about = (name: string, help: string, ...labelNames: string[]): ConstructorParameters<typeof Counter>[0] => ({
      name: `lastunit_sync_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    const gauge = (...described: Parameters<typeof about>): Gauge =>
      new Gauge(about(...described) as ConstructorParameters<typeof Gauge>[0]);
    const { written, ...outcomes } = this.totals;
    const events = new Counter(about('events_total', 'Change events, by what became of them', 'outcome'));
    for (const [outcome, count] of Object.entries(outcomes)) events.inc({ outcome }, count);
    new Counter(about('target_writes_total', 'Rows of the target that were written')).inc(written);
    const parked = gauge('parked', 'Events, groups and gaps that are parked', 'kind');
    for (const [kind, count] of Object.entries(this.parked)) parked.set({ kind }, count);
    const { lagSeconds, lagEvents } = this.lag();
    gauge('lag_seconds', 'Age of the oldest change that is in hand, or was just handled').set(lagSeconds);
    gauge('lag_events', "Messages left in this process's partitions").set(lagEvents);
    if (this.retainedBytes !== undefined) {
      gauge('slot_retained_bytes', 'WAL that the source keeps for the replication slot').set(this.retainedBytes);
    }
    return registry.metrics();
  }

  private lag(): { lagSeconds: number; lagEvents: number } {
    const now = Date.now();
    const recentMs = now - this.last.atMs < LAG_MEMORY_MS ? this.last.lagMs : 0;
    const lagMs = Math.max(
      0,
      recentMs,
      now - this.postponedSinceMs,
      ...[...this.underWay].map(({ sinceMs }) => now - sinceMs),
    );
    return { lagSeconds: lagMs / 1000, lagEvents: [...this.backlog.values()].reduce((sum, left) => sum + left, 0) };
  }
}
