import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createSpread, shardFlags, spiderProgram, startSpider } from '../../test/scaling/spider-cluster.js';
import {
  crashDatabase,
  type DatabaseServer,
  type Disk,
  pathOf,
  runSql,
  startDatabase,
  startOnDisk,
} from '../../test/servers/index.js';
import { fault } from '../faults.js';
import type { Backend } from './backend.js';
import { POWER_CUT } from './power.js';

/** A prepared transaction that is still there after this long is not a commit under way. */
const LEFTOVER_WAIT_MS = 2000;
const PART_WROTE_NOTHING = 1402;

/** The steps of "After a server crashes" in docs/scaling.md. */
async function finishPrepared(head: DatabaseServer, node: DatabaseServer): Promise<void> {
  const early = new Set((await runSql(node.url, 'XA RECOVER')).map(({ data }) => String(data)));
  if (early.size === 0) return;
  await sleep(LEFTOVER_WAIT_MS);
  for (const { data, gtrid_length: split, formatID } of await runSql(node.url, 'XA RECOVER')) {
    if (!early.has(String(data))) continue;
    const [verdict] = await runSql(
      head.url,
      `SELECT status FROM mysql.spider_xa WHERE LEFT(data, gtrid_length + bqual_length) = '${data}'`,
    );
    const verb = verdict?.status === 'COMMIT' ? 'COMMIT' : 'ROLLBACK';
    await runSql(node.url, `XA ${verb} '${data.slice(0, split)}', '${data.slice(split)}', ${formatID}`).catch(
      (error) => {
        if (error.errno !== PART_WROTE_NOTHING) throw error;
      },
    );
  }
}

/** A MariaDB Spider head over two data nodes. `program` is the command line that migrates them. */
export async function startShards(program: string, cutsPower = false): Promise<Backend> {
  pathOf(spiderProgram);
  const disks = new Map<DatabaseServer, Disk>();
  const { head, nodes, emptyDatabases, kill } = await startSpider(async (kind, options) => {
    if (!cutsPower) return startDatabase(kind, options);
    const server = await startOnDisk(kind, options);
    disks.set(server, server.disk);
    return server;
  });
  const crash = (server: DatabaseServer): Promise<boolean> => crashDatabase(server, disks.get(server)?.cutPower);
  const how = cutsPower ? POWER_CUT : 'SIGKILL';
  const { url, shards } = await emptyDatabases();
  await promisify(execFile)(process.execPath, [program, 'migrate', '--db', url, ...shardFlags(shards)]);
  const crashNode = fault(`${how} of a data node`, 1, async (random) => {
    const node = random.pick(nodes);
    await crash(node);
    await finishPrepared(head, node);
    return true;
  });
  const crashHead = fault(`${how} of the Spider head`, 1, async () => {
    await crash(head);
    await Promise.all(nodes.map((node) => finishPrepared(head, node)));
    return true;
  });
  const createTable = async (name: string, columns: string): Promise<void> => {
    await createSpread({ url, shards }, name, columns);
    // As docs/scaling.md asks after a change of tables. This one is made last.
    await disks.get(head)?.flush();
  };
  const stop = (): Promise<unknown> => kill().then(() => Promise.all([...disks.values()].map((disk) => disk.remove())));
  return { url, faults: [crashNode, crashHead], createTable, stop };
}
