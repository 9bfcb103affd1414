import { access, constants, stat, writeFile } from 'node:fs/promises';
import { constants as os } from 'node:os';
import { dirname } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { SCHEMES } from '../race/contenders/schemes.js';
import { wentWrong } from '../race/report/report.js';
import { LastunitError } from '../rules/errors.js';
import { EXIT } from './exit.js';
import { dbOption, jsonOption, setting, wholeNumber } from './options.js';

interface RaceFlags {
  db: string;
  redis?: string;
  zookeeper?: string;
  processes: number;
  buyers: number;
  seconds: number;
  only?: string[];
  html?: string;
  json?: boolean;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

function duration(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) >= 0.1 && Number(text) <= 60) return Number(text);
  throw new InvalidArgumentError('It must be a number from 0.1 to 60.');
}

function schemeNames(text: string): string[] {
  const [names, known] = [text.split(',').map((name) => name.trim()), SCHEMES.map(({ name }) => name)];
  if (names.every((name) => known.includes(name))) return names;
  throw new InvalidArgumentError(`The schemes are ${known.join(', ')}.`);
}

export function addRace(program: Command): void {
  program
    .command('race')
    .description('run every concurrency scheme on your database, in scratch tables, and show what each did')
    .addOption(dbOption())
    .addOption(setting('--redis <url>', 'also run the schemes that need Redis'))
    .addOption(setting('--zookeeper <host>', 'also run the ZooKeeper lock, on HOST:PORT'))
    .addOption(setting('--processes <n>', 'worker processes').argParser(wholeNumber(2, 32)).default(2))
    .addOption(setting('--buyers <n>', 'buyers in each process').argParser(wholeNumber(1, 1000)).default(16))
    .addOption(setting('--seconds <n>', "the length of each scheme's rush").argParser(duration).default(1))
    .addOption(setting('--only <names>', 'run these schemes alone, joined by commas').argParser(schemeNames))
    .addOption(setting('--html <file>', 'also write the report as one self-contained page'))
    .addOption(jsonOption())
    .action(run);
}

async function run({ db, html, json, ...flags }: RaceFlags): Promise<void> {
  if (html !== undefined) await checkWritable(html);
  const { race } = await import('../race/race.js');
  const stopping = new AbortController();
  const progress = (message: string): void => console.error(`race: ${message}`);
  // The handlers stay, so that a second Ctrl-C cannot cut the cleaning short.
  for (const name of SIGNALS) process.on(name, () => stopping.abort(name));
  stopping.signal.addEventListener('abort', () => progress('stopping, and dropping the scratch tables'));
  const report = await race({ url: db, ...flags, signal: stopping.signal, progress });
  if (!report) {
    process.exitCode = 128 + os.signals[stopping.signal.reason as NodeJS.Signals];
    return;
  }
  console.log(json ? JSON.stringify(report, null, 2) : (await import('../race/report/text.js')).reportText(report));
  if (html !== undefined) await writeFile(html, (await import('../race/report/html.js')).reportHtml(report));
  if (report.schemes.some((result) => result.safe && wentWrong(result))) process.exitCode = EXIT.refused;
}

/** So that a mistyped path is not found out a minute later. */
async function checkWritable(path: string): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  const problem = existing?.isDirectory()
    ? 'it is a folder'
    : await access(existing ? path : dirname(path), constants.W_OK).catch((error: Error) => error.message);
  if (problem) throw new LastunitError('invalid_request', `--html cannot write ${path}: ${problem}`);
}
