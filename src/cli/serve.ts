import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError } from 'commander';
import type { Webhook } from '../http/events/webhook.js';
import { LastunitError } from '../rules/errors.js';
import { EVENT_TYPES } from '../rules/events.js';
import { type StockFlags, setting, stockCommand, stockOptions, wholeNumber } from './options.js';
import { exitDespiteUnreadLog, openLog } from './service-log.js';

interface ServeFlags extends StockFlags {
  port: number;
  host: string;
  replica?: string[];
  replicaLagMsMax?: number;
  cache?: string;
  deadlineMs: number;
  waitingMax: number;
  requestTimeoutMs: number;
  logLevel: string;
  eventDays?: number;
  webhook?: string;
  webhookTypes?: string[];
  webhookName?: string;
  webhookTimeoutMs: number;
}

const TIMER_MS_MAX = 3_600_000;

export function addServe(program: Command): void {
  const milliseconds = wholeNumber(1, TIMER_MS_MAX);
  stockCommand(program, 'serve')
    .description('run the HTTP service and its console')
    .addOption(setting('--port <port>', '0 takes any free port').argParser(wholeNumber(0, 65_535)).default(8080))
    .addOption(setting('--host <address>', 'any but loopback needs a token').default('127.0.0.1'))
    .addOption(setting('--replica <url>', 'a read replica, for stale reads; may be repeated').argParser(addUrls))
    .addOption(setting('--replica-lag-ms-max <ms>', 'leave out a replica further behind').argParser(milliseconds))
    .addOption(setting('--cache <url>', 'a Redis that lets many processes sell one item side by side'))
    .addOption(setting('--deadline-ms <ms>', 'how long a call may wait').argParser(milliseconds).default(30_000))
    .addOption(setting('--waiting-max <n>', 'how many commands may wait').argParser(wholeNumber(1)).default(20_000))
    .addOption(
      setting('--request-timeout-ms <ms>', 'how long a request may take to arrive, or an answer lie unread')
        .argParser(milliseconds)
        .default(30_000),
    )
    .addOption(setting('--event-days <days>', 'how long events are kept; at first 7').argParser(daysOf))
    .addOption(setting('--webhook <url>', 'post events there, signed with LASTUNIT_WEBHOOK_SECRET'))
    .addOption(setting('--webhook-types <types>', 'post only these, as in item.low,item.sold_out').argParser(typesOf))
    .addOption(setting('--webhook-name <name>', 'keep its place under this name, so that the URL may change'))
    .addOption(
      setting('--webhook-timeout-ms <ms>', 'how long the receiver may take').argParser(milliseconds).default(15_000),
    )
    .addOption(
      setting('--log-level <level>', 'debug logs every request')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .addHelpText('after', '\nTokens come from LASTUNIT_ADMIN_TOKEN, LASTUNIT_WRITE_TOKEN and LASTUNIT_READ_TOKEN.')
    .action(serve);
}

/** One value may hold several URLs, as a variable must. */
const addUrls = (text: string, urls: string[] = []): string[] => [
  ...urls,
  ...text.split(/\s+|,\s*(?=\w+:\/\/)/).filter(Boolean),
];

function daysOf(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number of days above 0.');
}

function typesOf(text: string, earlier: string[] = []): string[] {
  const types = text.split(',').map((type) => type.trim());
  if (types.every((type) => EVENT_TYPES.some((known) => known === type))) return [...earlier, ...types];
  throw new InvalidArgumentError(`It must be some of ${EVENT_TYPES.join(', ')}, with commas between.`);
}

async function webhookOf(flags: ServeFlags): Promise<Webhook | undefined> {
  const { webhook: url, webhookTypes: types, webhookName: name, webhookTimeoutMs: timeoutMs } = flags;
  if (!url && (types || name)) throw new LastunitError('invalid_config', 'A webhook needs its URL. Add --webhook');
  if (!url) return undefined;
  const { Webhook } = await import('../http/events/webhook.js');
  return new Webhook({ url, secret: process.env.LASTUNIT_WEBHOOK_SECRET, types, name, timeoutMs });
}

async function serve(flags: ServeFlags): Promise<void> {
  const { host, port, replica, replicaLagMsMax, cache, deadlineMs, waitingMax, requestTimeoutMs } = flags;
  // Left alone, V8 lets the garbage of shed requests pile up to several times the live heap.
  setFlagsFromString('--heap-growing-percent=30');
  // A service that starts in a rush may take orders for long-lived objects, and then stays a third slower.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const { Access, isLoopback, tokensFrom } = await import('../http/access.js');
  const access = new Access(tokensFrom(process.env));
  if (!access.hasTokens && !isLoopback(host)) {
    throw new LastunitError('invalid_config', `Serving on "${host}" needs a token. Set LASTUNIT_ADMIN_TOKEN`);
  }
  const webhook = await webhookOf(flags);
  const { openStock } = await import('../engine/open.js');
  const { startService } = await import('../http/service.js');

  const log = await openLog(flags.logLevel);
  // Whoever started the service may have stopped listening for its address.
  process.stdout.on('error', () => {});
  // A person at a terminal gets one plain line, in place of the log of starting and stopping.
  const inTerminal = process.stderr.isTTY && flags.logLevel !== 'silent';
  const lifeLevel = inTerminal ? 'debug' : 'info';
  const limits = { replicaLagMsMax, deadlineMs, waitingMax, eventDays: flags.eventDays };
  const stock = await openStock({ ...stockOptions(flags), ...limits, replicas: replica, cache, logger: log });
  try {
    await webhook?.start(stock, log);
    const settings = { host, port, deadlineMs, waitingMax, requestTimeoutMs };
    const service = await startService({ stock, access, log, webhook, ...settings }).catch(explainListen);
    const stopped = stopSignal();
    if (inTerminal) console.error(greeting(service.url));
    log[lifeLevel]({ url: service.url }, `listening on ${service.url}`);
    if (flags.json) console.log(JSON.stringify({ url: service.url }));
    log[lifeLevel]({ signal: await stopped }, 'draining');
    await service.drain();
  } finally {
    await webhook?.stop();
    await stock.close();
  }
  log[lifeLevel]('stopped');
  exitDespiteUnreadLog();
}

function greeting(url: string): string {
  // An address that stands for every interface is not one that a browser can open.
  const page = url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, '//localhost:');
  return `lastunit is listening on ${url}. Open ${page}/ for the console, or ${page}/docs for the API.`;
}

function explainListen(error: NodeJS.ErrnoException): never {
  if (error.syscall !== 'listen' && error.syscall !== 'getaddrinfo') throw error;
  throw new LastunitError('invalid_config', `${error.message}. Choose another --port or --host`, { cause: error });
}

/** Later signals are ignored, since npm passes on the one that a terminal has already sent. */
function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);
  });
}
