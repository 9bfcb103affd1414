import type { KafkaConfig } from 'kafkajs';

/**
 * An integer is a number where that is exact, and a bigint where not. Decimals, dates, times and JSON are text,
 * and binary strings are Buffers.
 */
export type SourceValue = string | number | bigint | Buffer | null;

export type SourceRow = Readonly<Record<string, SourceValue>>;

export interface SourceTable {
  /** The primary key, or another unique key without nulls. */
  key: string | readonly string[];
  /** The column that holds the key of the target's row. A row where it is null belongs to no group. */
  groupBy: string;
  /** Keeps only these columns, besides the key and `groupBy`. */
  columns?: readonly string[];
  /** MySQL types, such as `decimal(10,2)`, of columns that arrive encoded in events without a schema. */
  types?: Readonly<Record<string, string>>;
}

export interface SourceSettings {
  url: string;
  /** The reader's replica id on MySQL and MariaDB. Random by default. */
  serverId?: number;
  /** Names on PostgreSQL. By default both are made from the target's name. */
  slot?: string;
  publication?: string;
}

export interface KafkaSettings extends Pick<KafkaConfig, 'ssl' | 'sasl' | 'clientId'> {
  brokers: readonly string[];
  /** `capture` writes one topic. `apply` can read several. */
  topic: string | readonly string[];
  group: string;
  /** For a topic that has to be created. 8 by default. */
  partitions?: number;
  /** How long a silent applier keeps its partitions. 30,000 by default. */
  sessionTimeoutMs?: number;
}

export interface TargetSettings {
  url: string;
  table: string;
  key: string;
  /** An integer column that rises by one with each write. */
  version?: string;
  /** A column that is set to the database's time with each write. */
  updatedAt?: string;
  /** Writes times in UTC, as the source gives its own. With `false`, or by default, the target's own zone is kept. */
  utc?: boolean;
}

/** The target's columns for one group, or nothing where the group has no row there. */
export type Derived = Readonly<Record<string, unknown>> | undefined | null | false;

export interface SyncConfig<Table extends string = string> {
  source?: SourceSettings;
  kafka?: KafkaSettings;
  /** Canal writes a TIMESTAMP in the zone that it runs in, such as `Asia/Shanghai` or `+08:00`. UTC by default. */
  canal?: { timeZone: string };
  target: TargetSettings;
  tables: Readonly<Record<Table, SourceTable>>;
  /** A pure function of one group's rows, which come in key order. It is not called for a group without rows. */
  derive(rows: Record<NoInfer<Table>, SourceRow[]>, key: SourceValue): Derived;
}

/** Gives a config module its types. */
export function defineSync<Table extends string>(config: SyncConfig<Table>): SyncConfig<Table> {
  return config;
}
