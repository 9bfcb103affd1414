import { startSpider } from '../../test/scaling/spider-cluster.js';
import { type Case, casesOf } from '../stock/cases.js';
import { median } from '../stock/measure.js';
import { type Load, row, whole } from './table.js';

/** Spider with two data nodes, against one of those nodes used directly. */
export async function measureShards({ seconds, rounds }: Load): Promise<void> {
  const cluster = await startSpider();
  for (const work of ['one SKU', '10,000 SKUs']) {
    const run = casesOf(undefined)[work] as Case;
    const rate = async ({ url }: { url: string }): Promise<number> =>
      (await run(url, { callers: 256, seconds })).perSecond;
    const [direct, sharded]: [number[], number[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      direct.push(await rate(await cluster.nodes[0].createDatabase()));
      sharded.push(await rate(await cluster.createDatabase()));
    }
    row(work, whole(median(direct)), whole(median(sharded)), `${(median(sharded) / median(direct)).toFixed(2)}x`);
  }
  await cluster.kill();
}
