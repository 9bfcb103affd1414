import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { messageOf } from '../db/failure.js';
import { LastunitError } from '../rules/errors.js';
import type { Summary, Sync, SyncConfig, Verdict } from '../sync/index.js';
import type { SyncLog } from '../sync/progress.js';
import { EXIT } from './exit.js';
import { interruption } from './interrupt.js';
import { jsonOption, setting, wholeNumber } from './options.js';
import { counted, grouped, listing, print } from './output.js';

interface Flags {
  json?: boolean;
  logLevel: string;
  metricsPort?: number;
  metricsHost: string;
  file?: string;
  repair?: boolean;
  limit?: number;
}

export function addSync(program: Command): void {
  const sync = program.command('sync').description('keep a derived table in step with its source tables');
  const command = (name: string, description: string): Command =>
    sync
      .command(name)
      .description(description)
      .argument('<config>', 'a module whose default export is the config')
      .addOption(
        setting('--log-level <level>', 'of the JSON log')
          .choices(['debug', 'info', 'warn', 'error', 'silent'])
          .default('info'),
      )
      .addOption(jsonOption());
  const service = (name: string, description: string): Command =>
    command(name, description)
      .addOption(setting('--metrics-port <port>', 'serve Prometheus metrics').argParser(wholeNumber(0, 65_535)))
      .addOption(setting('--metrics-host <address>', 'where to serve them').default('127.0.0.1'));

  service('run', 'capture and apply in one process').action((path, flags) => serve('run', path, flags));
  service('capture', "publish the source's changes to Kafka").action((path, flags) => serve('capture', path, flags));
  service('apply', 'apply Debezium, Canal or Maxwell events from Kafka or a file')
    .addOption(setting('--file <events>', 'a file with one JSON event on each line'))
    .action((path, flags: Flags) => {
      const { file } = flags;
      if (file === undefined) return serve('apply', path, flags);
      return withSync(path, flags, async (opened) => printSummary(flags, await opened.applyFile(file)));
    });
  command('verify', 'derive from the source afresh, and report what differs')
    .addOption(setting('--repair', 'mend what differs'))
    .action((path, flags: Flags) =>
      withSync(path, flags, async (opened) => printVerdict(flags, await opened.verify(flags))),
    );
  command('parked', 'list the events and groups that could not be applied')
    .addOption(setting('--limit <n>', 'how many to list').argParser(wholeNumber(1)).default(100))
    .action((path, flags: Flags) => withSync(path, flags, (opened) => printParked(flags, opened)));
  command('retry', 'try everything that is parked once more').action((path, flags: Flags) =>
    withSync(path, flags, async (opened) => printSummary(flags, await opened.retry())),
  );
  command('drop-slot', "remove a PostgreSQL source's replication slot, so that it keeps no more WAL").action(
    (path, flags: Flags) =>
      withSync(path, flags, async (opened) => {
        const slot = await opened.dropSlot();
        const done = `Removed the slot ${slot}. To capture again, first run sync verify --repair`;
        conclude(flags, { ok: true, slot: slot ?? null }, [slot ? done : 'The source has no slot for this config']);
      }),
  );
  command('discard', 'give up a parked event')
    .argument('<id>', 'as sync parked lists it')
    .action((path, id: string, flags: Flags) =>
      withSync(path, flags, async (opened) => {
        const ok = await opened.discard(id);
        conclude(flags, { ok }, [
          ok ? 'Discarded' : 'No parked event has this id. A group leaves only by being written',
        ]);
      }),
    );
}

async function loadConfig(path: string): Promise<SyncConfig> {
  const loaded = await import(pathToFileURL(resolve(path)).href).catch((cause: unknown) => {
    const problem =
      (cause as { url?: string }).url === pathToFileURL(resolve(path)).href
        ? 'there is no such file'
        : messageOf(cause);
    throw new LastunitError('invalid_config', `${path} cannot be loaded: ${problem}`, { cause });
  });
  if (loaded.default) return loaded.default;
  throw new LastunitError('invalid_config', `${path} must give its config as "export default"`);
}

async function withSync(path: string, flags: Flags, work: (sync: Sync, log: SyncLog) => Promise<void>): Promise<void> {
  const config = await loadConfig(path);
  const { pino, destination, stdTimeFunctions } = (await import('pino')).default;
  const { openSync } = await import('../sync/open.js');
  const options = { level: flags.logLevel, timestamp: stdTimeFunctions.isoTime };
  const log = pino({ ...options, formatters: { level: (level) => ({ level }) } }, destination({ dest: 2, sync: true }));
  const sync = await openSync(config, { log });
  try {
    await work(sync, log);
  } finally {
    await sync.close();
  }
}

function serve(name: 'run' | 'capture' | 'apply', path: string, flags: Flags): Promise<void> {
  // V8 lets the garbage of a backlog pile up to several times the live heap. `run` is left alone,
  // since its short lag would show the extra pauses.
  if (name !== 'run') setFlagsFromString('--heap-growing-percent=30');
  const signal = interruption();
  return withSync(path, flags, async (sync, log) => {
    const { metricsHost: host, metricsPort: port } = flags;
    const { serveMetrics } = await import('../sync/metrics-server.js');
    const metrics = port === undefined ? undefined : await serveMetrics(sync, host, port);
    if (metrics) log.info({ host, port: metrics.port }, 'serving metrics');
    await sync[name]({ signal }).finally(() => metrics?.close());
    log.info({}, 'stopped');
    if (flags.json) print(flags, { ok: true }, []);
  });
}

/** Keys and values are the source's text, and must not steer a terminal. */
function conclude<Result extends { ok: boolean }>(flags: Flags, result: Result, lines: string[]): void {
  print(
    flags,
    result,
    lines.map((line) => line.replace(/\p{Cc}/gu, '?')),
  );
  if (!result.ok) process.exitCode = EXIT.refused;
}

const parkedLines = (parked: number): string[] =>
  parked ? [`${grouped(parked)} parked: see lastunit sync parked`] : [];

function printSummary(flags: Flags, { applied, superseded, skipped, written, parked }: Summary): void {
  conclude(flags, { ok: parked === 0, applied, superseded, skipped, written, parked }, [
    `Applied ${counted(applied, 'change')} and wrote ${counted(written, 'target row')}`,
    ...(superseded ? [`${counted(superseded, 'change')} had been applied or overtaken already`] : []),
    ...(skipped ? [`Skipped ${counted(skipped, 'event')} of tables that are not in the config`] : []),
    ...parkedLines(parked),
  ]);
}

function printVerdict(flags: Flags, verdict: Verdict): void {
  const { rows, groups, differences, examples, gap, repaired, discarded, parked } = verdict;
  const total = differences.target + differences.images;
  const entries = examples.map(
    (each) => `${each.in === 'target' ? 'row' : 'stored image'} ${each.key} ${each.problem}`,
  );
  const ending = repaired
    ? parked
      ? 'Repaired all but what is parked'
      : 'Repaired'
    : 'To mend this, run again with --repair';
  conclude(flags, verdict, [
    `Checked ${counted(rows, 'source row')} in ${counted(groups, 'group')}`,
    ...(gap ? [`Changes are missing, because ${gap}`] : []),
    ...listing(`${counted(total, 'difference')}:`, entries, total, 20),
    total > 0 || gap ? ending : 'No differences',
    ...(discarded ? [`Discarded ${counted(discarded, 'parked event')} that the repair made needless`] : []),
    ...parkedLines(parked),
  ]);
}

async function printParked(flags: Flags, sync: Sync): Promise<void> {
  const { items, total } = await sync.parked(flags);
  const entries = items.map(
    ({ id, kind, origin, reason, parkedAt }) => `${id}  ${kind} ${origin}, since ${parkedAt}: ${reason}`,
  );
  print(
    flags,
    { items, total },
    total ? listing(`${grouped(total)} parked:`, entries, total, items.length) : ['Nothing is parked'],
  );
}
