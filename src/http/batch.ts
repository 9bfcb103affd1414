import type { FastifyReply } from 'fastify';
import type { BatchCommand, BatchRequest, CallOptions } from '../rules/api.js';
import { BATCH_COMMANDS_MAX } from '../rules/limits.js';
import { PACKED_HEADER, pack } from '../rules/packed-results.js';
import type { BatchEntry } from '../rules/results.js';
import { isObject, validateBatch } from '../rules/validate.js';
import { allows, lacksRole } from './access.js';
import { onTheWire } from './answers/problem.js';
import type { RouteContext } from './context.js';
import type { Outcome } from './metrics/traffic.js';
import { commandOperations, type Operation } from './operations.js';
import { overloaded, SMALL_REQUEST_BYTES_MAX } from './requests/intake.js';

export const STREAM_TYPE = 'application/x-ndjson';

const TYPE_FIELD = Buffer.from('"type"');

const operations = new Map<unknown, Operation>(commandOperations.map((operation) => [operation.call, operation]));
const operationOf = (command: unknown): Operation | undefined => operations.get(isObject(command) && command.type);

interface Batch {
  commands: unknown[];
  options: CallOptions | undefined;
  /** The result of a command that the caller's role may not send. */
  denial(command: unknown): BatchEntry | undefined;
  record(command: unknown, result: BatchEntry, now: number): void;
}

/**
 * Refuses a large batch that the queue has no room for, before it is parsed. Parsing costs nearly as much as selling,
 * so an overloaded service would otherwise spend its time on what it refuses. Each command has a `type`, which gives
 * their number closely enough: a name that is spelt the same can only make a busy service refuse a little sooner.
 */
export function shedUnparsed({ stock, waitingMax }: RouteContext, body: Buffer): void {
  const waiting = body.length > SMALL_REQUEST_BYTES_MAX ? stock.stats().waiting : 0;
  if (waiting === 0 || waiting + BATCH_COMMANDS_MAX <= waitingMax) return;
  let commands = 0;
  for (let at = body.indexOf(TYPE_FIELD); at >= 0; at = body.indexOf(TYPE_FIELD, at + TYPE_FIELD.length)) {
    if (waiting + ++commands > waitingMax) throw overloaded();
  }
}

export async function answerBatch(
  context: RouteContext,
  argument: unknown,
  options: CallOptions | undefined,
  reply: FastifyReply,
): Promise<Outcome> {
  const start = performance.now();
  const { role, headers } = reply.request;
  const batch: Batch = {
    commands: validateBatch(argument),
    options,
    denial(command) {
      const needed = operationOf(command)?.role;
      return needed && !allows(role, needed) ? lacksRole(needed) : undefined;
    },
    record: (command, result, now) =>
      context.traffic.command(operationOf(command)?.call ?? 'unknown').record(result, now - start),
  };
  const streams = headers.accept === STREAM_TYPE && batch.commands.length > 0;
  await (streams ? answerEach : answerAll)(context, batch, reply);
  return { ok: true };
}

async function answerAll({ stock, respond }: RouteContext, batch: Batch, reply: FastifyReply): Promise<void> {
  const { commands, options, denial, record } = batch;
  const allowed = { commands: commands.filter((command) => !denial(command)) } as BatchRequest;
  const ran = (await stock.batch(allowed, options)).results.values();
  const results = commands.map((command) => denial(command) ?? onTheWire(ran.next().value as BatchEntry));
  respond.json(reply, 200, { results });
  const now = performance.now();
  for (const [index, result] of results.entries()) record(commands[index], result, now);
}

/** Sends results as they come, so that a command that waits for a lock does not hold back the answers of the rest. */
function answerEach({ stock, respond }: RouteContext, batch: Batch, reply: FastifyReply): Promise<void> {
  const { commands, options, denial, record } = batch;
  const run = (command: unknown): Promise<BatchEntry> => {
    if (!operationOf(command))
      return stock.batch({ commands: [command as BatchCommand] }).then(({ results }) => results[0] as BatchEntry);
    const denied = denial(command);
    if (denied) return Promise.resolve(denied);
    const { type, ...request } = command as BatchCommand;
    return stock[type](request as never, options);
  };
  const packs = reply.request.headers[PACKED_HEADER] === '1';
  return new Promise((resolve) => {
    let line = { indexes: [] as number[], results: [] as BatchEntry[] };
    let unanswered = commands.length;
    const flush = (): void => {
      const { indexes, results } = line;
      unanswered -= indexes.length;
      respond.line(reply, STREAM_TYPE, packs ? { indexes, results: results.map(pack) } : line, unanswered === 0);
      line = { indexes: [], results: [] };
      const now = performance.now();
      for (const [at, index] of indexes.entries()) record(commands[index], results[at] as BatchEntry, now);
      if (unanswered === 0) resolve();
    };
    commands.forEach((command, index) => {
      const add = (result: BatchEntry): void => {
        line.results.push(result);
        // A tick comes after all the promises that one commit settles.
        if (line.indexes.push(index) === 1) process.nextTick(flush);
      };
      run(command).then(add, (error) => add(respond.entryFailure(reply, error)));
    });
  });
}
