import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { CallOptions } from '../rules/api.js';
import type { EventsRequest } from '../rules/requests.js';
import type { ChangeResult } from '../rules/results.js';
import { answerBatch, shedUnparsed } from './batch.js';
import type { RouteContext } from './context.js';
import type { Outcome, Tally } from './metrics/traffic.js';
import { batchOperation, commandOperations, erasureOperation, type Operation, readOperations } from './operations.js';
import { callArgument, callOptions } from './requests/call-argument.js';
import { Intake } from './requests/intake.js';
import { parseBody } from './requests/json-body.js';

/** Makes the call and writes its answer. */
type Answerer = (argument: unknown, options: CallOptions | undefined, reply: FastifyReply) => Promise<Outcome>;
type Call<Result> = (argument: unknown, options?: CallOptions) => Promise<Result>;

const MISSING = { unknown_sku: 'There is no such item', unknown_deduction: 'There is no such deduction' };

export function addStockRoutes(app: FastifyInstance, context: RouteContext): void {
  const { traffic, respond, deadlineMs } = context;
  const intake = new Intake();

  function add(operation: Operation, tally: Tally, answer: Answerer): void {
    const handler = (request: FastifyRequest, reply: FastifyReply): void => {
      const start = performance.now();
      const share = { bytes: 0 };
      const finish = (outcome: Outcome): void => {
        intake.release(share);
        tally.record(outcome, performance.now() - start);
      };
      const fail = (error: unknown): void => finish(respond.error(reply, error));
      const run = (body: Buffer): void => {
        try {
          if (operation === batchOperation) shedUnparsed(context, body);
          const argument = callArgument(operation, request, parseBody(body));
          answer(argument, callOptions(request, deadlineMs), reply).then(finish, fail);
        } catch (error) {
          fail(error);
        }
      };
      intake.admit(request.raw, share, run, fail);
    };
    const { method, path, role } = operation;
    // It answers from the first hook, before Fastify looks at the body's type. That spares every request the
    // later stages, and a body is JSON whatever its stated type, so that `curl -d` works as typed.
    app.route({ method, url: path.replace(/\{(\w+)\}/, ':$1'), config: { role }, onRequest: handler, handler });
  }

  for (const each of [...commandOperations, erasureOperation])
    add(each, traffic.command(each.call), commandAnswerer(each, context));
  for (const each of readOperations) add(each, traffic.read(each.call), readAnswerer(each, context));
  add(batchOperation, traffic.batches, (argument, options, reply) => answerBatch(context, argument, options, reply));
}

function commandAnswerer(operation: Operation, { stock, respond }: RouteContext): Answerer {
  const call = stock[operation.call].bind(stock) as Call<ChangeResult>;
  return async (argument, options, reply) => {
    const result = await call(argument, options);
    if (result.ok) respond.json(reply, operation.creates && !result.replayed ? 201 : 200, result);
    else respond.problem(reply, result);
    return result;
  };
}

function readAnswerer(operation: Operation, { stock, respond, waits }: RouteContext): Answerer {
  const call = stock[operation.call].bind(stock) as Call<unknown>;
  return async (argument, options, reply) => {
    const found = await (operation.call === 'events'
      ? waits.read(stock, argument as EventsRequest, options ?? {}, reply.raw)
      : call(argument, options));
    const code = found === undefined && operation.missing;
    if (code) respond.problem(reply, { ok: false, code, message: MISSING[code] }, 404);
    else respond.json(reply, 200, found);
    return code ? { ok: false, code } : { ok: true };
  };
}
