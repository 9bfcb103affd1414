import { messageOf } from '../../db/failure.js';
import { printableUrl } from '../../db/url.js';
import { redisUrlProblem, zookeeperHostsProblem } from '../../rows/options.js';
import type { Link } from '../../rows/standby.js';
import { LastunitError } from '../../rules/errors.js';
import { keyPrefixOf, type Track } from './track.js';

const ZOOKEEPER_WAIT_MS = 5000;

function refuse(flag: string, problem: string | false): void {
  if (problem) throw new LastunitError('invalid_config', `${flag} ${problem}`);
}

async function reach(label: string, opening: Promise<Link>): Promise<void> {
  const link = await opening.catch((cause: unknown) => {
    throw new LastunitError('unavailable', `${label} is unavailable: ${messageOf(cause)}`, { cause });
  });
  await link.close();
}

/** The schemes would carry on without a server that is away, and their figures would mislead. */
export async function checkServers({ redis, zookeeper }: Track): Promise<void> {
  if (redis) {
    refuse('--redis', redisUrlProblem(redis));
    const { RedisLink } = await import('../../rows/redis.js');
    await reach(`Redis at ${printableUrl(redis)}`, RedisLink.open(redis));
  }
  if (zookeeper) {
    refuse('--zookeeper', zookeeperHostsProblem(zookeeper));
    const { ZooKeeperLink } = await import('../../rows/locks/zookeeper.js');
    await reach(`ZooKeeper at ${zookeeper}`, ZooKeeperLink.open(zookeeper, ZOOKEEPER_WAIT_MS));
  }
}

/** If Redis is away by now, the keys lapse by themselves. */
export async function clearRedis(track: Track): Promise<void> {
  if (!track.redis) return;
  const { RedisLink } = await import('../../rows/redis.js');
  const link = await RedisLink.open(track.redis).catch(() => undefined);
  await link?.client
    .scanStream({ match: `${keyPrefixOf(track)}*`, count: 1000 })
    .forEach(async (keys: string[]) => void (keys.length > 0 && (await link.client.del(keys))))
    .catch(() => {});
  await link?.close();
}
