import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { temporaryDir } from '../../test/servers/index.js';
import type { Figures, Load } from './measure.js';

/**
 * One TigerBeetle replica booking transfers on one hot account, by its own benchmark. That starts a replica on
 * loopback, with its data file in the working directory, and sends batches as large as lastunit has callers.
 */
export async function measureTigerBeetle(program: string, { callers }: Load): Promise<Figures> {
  const flags = ['--account-count=1000', '--account-count-hot=1', '--transfer-count=250000', '--query-count=0'];
  const { stdout } = await promisify(execFile)(
    resolve(program),
    ['benchmark', ...flags, `--transfer-batch-count=${callers}`],
    { cwd: temporaryDir('tigerbeetle'), timeout: 300_000 },
  );
  const figure = (pattern: RegExp): number => {
    const [, digits] = pattern.exec(stdout) ?? [];
    if (digits === undefined) throw new Error(`TigerBeetle printed nothing like ${pattern}:\n${stdout}`);
    return Number(digits);
  };
  return {
    perSecond: figure(/load accepted = (\d+) tx\/s/),
    p50Ms: figure(/batch latency p50 += (\d+) ms/),
    p99Ms: figure(/batch latency p99 += (\d+) ms/),
  };
}
