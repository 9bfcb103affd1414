import type { Database } from '../../db/database.js';
import { LastunitError } from '../../rules/errors.js';
import type { SourceRow } from '../config.js';
import type { Captured } from '../events/debezium.js';
import type { Coordinates } from '../events/position.js';
import { invalidConfig, type Plan, type TablePlan } from '../plan.js';
import type { Checkpoint } from '../store/state.js';

/** The source's log cannot be followed past this point. */
export class Gap extends Error {}

/** The source's tables at one moment. */
export interface Snapshot {
  /** It holds exactly the transactions before this place. A server without a log of rows has none. */
  at: Checkpoint | undefined;
  /** The source's clock, just after the snapshot began. */
  atMs: number;
  /** The id that other producers give for this server, or 0. */
  serverId: number;
  chunks(): AsyncGenerator<{ table: TablePlan; rows: SourceRow[] }>;
  /** Called once a repair has stored its rows. */
  stored?(): Promise<void>;
}

export interface Batch {
  events: Captured[];
  /** Where to resume once these events and all before them are acknowledged. */
  checkpoint: Checkpoint;
  /** False while events past the checkpoint may have been given, by this run or by one that was cut short. */
  whole: boolean;
}

export interface Feed {
  /** What has been logged since the last batch was taken, and an empty batch each second, until the signal aborts. */
  batches: AsyncGenerator<Batch>;
  /** How long a checkpoint that passes over no event of the config's tables may stay unsaved. */
  idleSaveMs: number;
  /** Lets the source forget what lies before a checkpoint that has been stored. */
  saved?(checkpoint: Checkpoint): void;
}

/** Empty where the log leads from a checkpoint to the present. */
export interface Course {
  /** Why it does not. */
  gap?: string | undefined;
  /** The same place on the server that has taken over. */
  moved?: Checkpoint;
}

/** `resume` is a repair that `capture` will go on from. */
export type Use = 'capture' | 'resume' | 'verify';

/** A database that changes are read from. Each call asks the server anew, which may since have been replaced. */
export interface Source {
  database: Database;
  /** Throws one error that lists everything in the way, each with its fix. */
  check(use: Use): Promise<void>;
  /** The end of its log, if it has one. */
  end(): Promise<Coordinates | undefined>;
  courseFrom(checkpoint: Checkpoint): Promise<Course>;
  /** The checkpoint for a place that was noted without one, if the log can still be followed from there. */
  checkpointAt(place: { fileNumber: number; offset: number }): Promise<Checkpoint | undefined>;
  /** Lends a snapshot, while writes go on. If it `begins` a course, the log is kept from its place on. */
  withSnapshot<Outcome>(
    begins: boolean,
    work: (snapshot: Snapshot) => Promise<Outcome>,
    signal?: AbortSignal,
  ): Promise<Outcome>;
  follow(generation: number, checkpoint: Checkpoint, signal: AbortSignal): Promise<Feed>;
  /** Removes what the source keeps for this config, and gives the name of the slot if there was one. */
  dropSlot(): Promise<string | undefined>;
}

export interface Finding {
  problem: string;
  fix: string;
}

export function refuseFindings(database: Database, findings: readonly Finding[]): void {
  if (findings.length === 0) return;
  const list = findings.map(({ problem, fix }) => `\n${problem}:\n  ${fix}`).join('');
  throw new LastunitError('invalid_config', `The source at ${database.label} is not ready.${list}`);
}

export function missingColumns(table: TablePlan, names: readonly string[]): Finding[] {
  const { name, columns = [...table.key, table.groupBy] } = table;
  const missing = columns.filter((column) => !names.includes(column));
  const fix = `In tables.${name}, choose from ${names.join(', ')}`;
  return missing.length > 0 ? [{ problem: `${name} has no column ${missing.join(' or ')}`, fix }] : [];
}

export function sourceUrl({ config }: Plan): string {
  if (config.source) return config.source.url;
  throw invalidConfig('source', 'is missing from the config, and this command reads the source');
}

/** A snapshot keeps its connection while the target or Kafka holds it back. */
export const SNAPSHOT_IDLE_MS = 3_600_000;
export const CHUNK_ROWS = 2000;

/** Events that say why these tables may have changed unseen, before this place in the log. */
export const doubtsAt = (
  generation: number,
  { file, offset }: Coordinates,
  tables: Iterable<TablePlan>,
  unlogged: string,
): Captured[] => [...tables].map((table) => ({ table, generation, file, offset, row: 0, atMs: Date.now(), unlogged }));
