import { join } from 'node:path';
import { writeProperties } from './kafka.js';
import { classPathOf, JVM_ARGS, javaProgram } from './maven.js';
import { freePort } from './ports.js';
import { type RunningProcess, startProcess } from './process.js';
import { pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';

const VERSION = '3.7.1.Final';

function connectorFor(url: string, dir: string): Record<string, unknown> {
  const { protocol, hostname, port, username, pathname } = new URL(url);
  const common = { 'database.hostname': hostname, 'database.port': port, 'database.user': username };
  if (protocol.startsWith('postgres')) {
    const connector = 'io.debezium.connector.postgresql.PostgresConnector';
    return { ...common, 'connector.class': connector, 'database.dbname': pathname.slice(1), 'plugin.name': 'pgoutput' };
  }
  return {
    ...common,
    'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
    'database.server.id': 4242,
    'database.include.list': pathname.slice(1),
    'bigint.unsigned.handling.mode': 'precise',
    'schema.history.internal': 'io.debezium.storage.file.history.FileSchemaHistory',
    'schema.history.internal.file.filename': join(dir, 'history'),
  };
}

/**
 * Debezium under Kafka Connect standalone, with its default encodings, and a connector for each URL. It writes each
 * table to the topic `PREFIX.DATABASE.TABLE`, or `PREFIX.SCHEMA.TABLE` on PostgreSQL. It is ready after its snapshots.
 */
export async function startDebezium(urlsByPrefix: Record<string, string>, brokers: string[]): Promise<RunningProcess> {
  const dir = temporaryDir('debezium');
  // The embedded engine's artifact brings the Connect runtime that this release was built with.
  const classPath = await classPathOf(
    `io.debezium:debezium-embedded:${VERSION}`,
    `io.debezium:debezium-connector-mysql:${VERSION}`,
    `io.debezium:debezium-connector-postgres:${VERSION}`,
  );
  const worker = await writeProperties(join(dir, 'worker.properties'), {
    'bootstrap.servers': brokers.join(),
    listeners: `http://127.0.0.1:${await freePort()}`,
    'key.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'value.converter.replace.null.with.default': false,
    'offset.storage.file.filename': join(dir, 'offsets'),
    'plugin.discovery': 'service_load',
  });
  const connectors = await Promise.all(
    Object.entries(urlsByPrefix).map(([name, url]) =>
      writeProperties(join(dir, `${name}.properties`), { name, 'topic.prefix': name, ...connectorFor(url, dir) }),
    ),
  );
  return startProcess({
    command: pathOf(javaProgram),
    args: [...JVM_ARGS, '-cp', classPath, 'org.apache.kafka.connect.cli.ConnectStandalone', worker, ...connectors],
    ready: (output) => (output.match(/Starting streaming/g)?.length ?? 0) >= connectors.length,
    stopSignal: 'SIGKILL',
  });
}
