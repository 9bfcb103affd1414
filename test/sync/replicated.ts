import { onTestFinished } from 'vitest';
import { runSql } from '../servers/index.js';
import { atPort } from '../servers/ports.js';
import { startSource } from './fixtures.js';

const WITH_GTIDS = {
  mariadb: ['--log-slave-updates'],
  mysql: ['--gtid-mode=ON', '--enforce-gtid-consistency'],
};
const REPLICATE = {
  mariadb: (port: number) =>
    `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${port}, MASTER_USER = 'root', MASTER_SSL = 0, MASTER_USE_GTID = slave_pos`,
  mysql: (port: number) =>
    `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${port}, SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1`,
};

/** A primary and its replica, with GTIDs, until the end of the test. `more` are the replica's own settings. */
export async function startPair(kind: 'mariadb' | 'mysql', newer = false, ...more: string[]) {
  const start = (...args: string[]) => startSource(kind, [...WITH_GTIDS[kind], '--relay-log=relay', ...args], newer);
  const [primary, replica] = await Promise.all([start('--server-id=1'), start('--server-id=2', ...more)]);
  onTestFinished(async () => void (await Promise.all([primary.kill(), replica.kill()])));
  await runSql(replica.url, REPLICATE[kind](primary.port), 'START REPLICA');
  return { primary, replica, onReplica: (url: string) => atPort(url, replica.port) };
}
