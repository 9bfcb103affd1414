// npm run bench:http -- [wrk] [client] [tenfold] [overload] [soak] [--against COMMIT]
//   [--seconds N] [--runs N] [--callers N] [--minutes N]
import { parseArgs } from 'node:util';
import { measureTenfold } from './flood.js';
import { type Memory, measureOverload, measureSoak } from './memory.js';
import { measureClient, measureWrk, type Ratio } from './ratios.js';

const number = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: number, runs: number, callers: number, minutes: number, against: { type: 'string' } },
});
const { against, ...numbers } = values;
const options = Object.fromEntries(Object.entries(numbers).map(([name, text]) => [name, Number(text)]));

const whole = (value: number): string => value.toLocaleString('en');
const RATES = '| Work | Orders a second | Against | Its rate | Ratio |\n| --- | --: | --- | --: | --: |';
const MEMORY = '| Load | Sold | Shed | Peak MB | Peak MB so far, at even steps |\n| --- | --: | --: | --: | --- |';

const rates = (work: string, against: string, { perSecond, baselinePerSecond, ratio }: Ratio): string =>
  `| ${work} | ${whole(perSecond)} | ${against} | ${whole(baselinePerSecond)} | ${ratio.toFixed(2)}x |`;
const memory = (load: string, { seconds, sold, shed, peaksMb }: Memory): string =>
  `| ${load}, ${seconds} s | ${whole(sold)} | ${whole(shed)} | ${peaksMb.at(-1)} | ${peaksMb.join(', ')} |`;

const parts: Record<string, [header: string, row: () => Promise<string>]> = {
  wrk: [RATES, async () => rates('wrk, one order a request', 'an empty Fastify route', await measureWrk(options))],
  client: [
    RATES,
    async () => rates('`lastunit/client`', against ?? 'the library in process', await measureClient(options, against)),
  ],
  tenfold: [
    RATES,
    async () => rates('Ten times the capacity is offered', 'the capacity', await measureTenfold(options)),
  ],
  overload: [MEMORY, async () => memory('Overload', await measureOverload(options))],
  soak: [MEMORY, async () => memory('Soak', await measureSoak(options))],
};

let lastHeader = '';
for (const name of positionals.length > 0 ? positionals : ['wrk', 'client']) {
  const part = parts[name];
  if (!part) throw new Error(`The parts are ${Object.keys(parts).join(', ')}`);
  const [header, row] = part;
  if (header !== lastHeader) console.log(`\n${header}`);
  lastHeader = header;
  console.log(await row());
}
