import { createRequire } from 'node:module';
import { BATCH_COMMANDS_MAX } from '../../rules/limits.js';
import { requestSchemas } from '../../rules/schemas.js';
import { PROBLEM_TYPE } from '../answers/problem.js';
import { batchOperation, commandOperations, erasureOperation, type Operation, readOperations } from '../operations.js';
import { answerSchemas, ref, type Schema } from './answer-schemas.js';
import { portable } from './portable-schema.js';

type Content = Record<string, { schema: Schema; example?: object }>;

export interface OperationObject {
  operationId: string;
  summary: string;
  description: string;
  tags: string[];
  parameters: { name: string; in: string; required: boolean; schema: Schema }[];
  requestBody?: { required: boolean; content: Content };
  responses: Record<string, { description: string; content: Content }>;
}

export interface OpenApiDocument {
  openapi: string;
  info: { title: string; version: string; description: string };
  security: object[];
  paths: Record<string, Record<string, OperationObject>>;
  components: { schemas: Record<string, Schema>; securitySchemes: object };
}

const JSON_TYPE = 'application/json';

const PROBLEMS = {
  400: 'invalid_request, naming the field',
  401: 'unauthorized',
  403: 'forbidden',
  413: 'too_large',
  503: 'overloaded or unavailable (nothing was done), or outcome_unknown (send the same id again)',
};
const REFUSALS = {
  409: 'A refusal, such as insufficient_stock. It changed nothing',
  422: 'id_reused: the id was used with other content',
};

const HEADERS = {
  'Idempotency-Key': { type: 'string', description: 'ASCII text, which stands in for a missing id' },
  'Lastunit-Deadline-Ms': {
    type: 'integer',
    description: "how long the call may wait, if less than the service's limit",
  },
};

/** The request side is made from the very schemas that the engine validates with. */
export function openApiDocument(): OpenApiDocument {
  const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };
  const paths: OpenApiDocument['paths'] = {};
  for (const operation of [...commandOperations, batchOperation, erasureOperation, ...readOperations]) {
    paths[operation.path] = { ...paths[operation.path], [operation.method.toLowerCase()]: describe(operation) };
  }
  const description =
    'Keeps counts right under concurrent writes. Every command is safe to repeat with the same id. ' +
    'States, kinds and codes are open sets: later releases may add to them.';
  const commands = commandOperations.map(({ call }) => [commandName(call), batchCommand(call)]);
  return portable({
    openapi: '3.1.0',
    info: { title: 'lastunit', version, description },
    security: [{ token: [] }, {}],
    paths,
    components: {
      schemas: { ...answerSchemas, ...lineSchemas(), ...Object.fromEntries(commands) },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  });
}

const nameOf = (call: string, part: string): string => `${call[0]?.toUpperCase()}${call.slice(1)}${part}`;
const commandName = (call: string): string => nameOf(call, 'Command');

/** A generator names an unnamed schema after the first that looks alike, so a new command could rename its classes. */
function lineSchemas(): Record<string, Schema> {
  const named = Object.entries(requestSchemas as Record<string, Schema>).flatMap(([call, { properties }]) =>
    properties?.lines?.items ? [[nameOf(call, 'Line'), properties.lines.items]] : [],
  );
  return Object.fromEntries(named);
}

function withNamedLines(call: string, schema: Schema): Schema {
  const lines = schema.properties?.lines;
  if (!lines) return schema;
  return { ...schema, properties: { ...schema.properties, lines: { ...lines, items: ref(nameOf(call, 'Line')) } } };
}

function argumentSchema(call: Operation['call']): Schema {
  if (call !== 'batch') return withNamedLines(call, requestSchemas[call] as Schema);
  const items = { oneOf: commandOperations.map((operation) => ref(commandName(operation.call))) };
  const commands = { type: 'array', maxItems: BATCH_COMMANDS_MAX, items };
  return { type: 'object', properties: { commands }, required: ['commands'], additionalProperties: false };
}

function batchCommand(call: Operation['call']): Schema {
  const { properties, required = [], ...rest } = argumentSchema(call);
  return {
    ...rest,
    properties: { type: { type: 'string', const: call }, ...properties },
    required: ['type', ...required],
  };
}

function describe(operation: Operation): OperationObject {
  const { call, method, pathField, creates, role, summary, example } = operation;
  const { properties = {}, required = [], ...rest } = argumentSchema(call);
  const fields = Object.entries(properties);
  const parameters = fields
    .filter(([name]) => name === pathField || method === 'GET')
    .map(([name, schema]) => ({
      name,
      in: name === pathField ? 'path' : 'query',
      required: name === pathField,
      schema,
    }));
  for (const [name, schema] of Object.entries(HEADERS)) {
    if (creates || name !== 'Idempotency-Key') parameters.push({ name, in: 'header', required: false, schema });
  }
  const body = {
    ...rest,
    properties: Object.fromEntries(fields.filter(([name]) => name !== pathField)),
    required: required.filter((name) => name !== pathField && name !== 'id'),
  };
  const requestBody = { required: body.required.length > 0, content: { [JSON_TYPE]: { schema: body, example } } };
  return {
    operationId: call,
    summary,
    description: `Needs the ${role} role, if any token is set.`,
    tags: [readOperations.includes(operation) ? 'Reads' : 'Commands'],
    parameters,
    requestBody: method === 'POST' ? requestBody : undefined,
    responses: responses(operation),
  };
}

function responses(operation: Operation): OperationObject['responses'] {
  const { answer, creates, missing, call } = operation;
  const content = { [JSON_TYPE]: { schema: ref(answer) } };
  // A cancel of an id not seen yet succeeds.
  const absent = missing ?? (operation.pathField && call !== 'cancel' ? 'unknown_deduction' : undefined);
  const problems = {
    ...PROBLEMS,
    ...(commandOperations.includes(operation) && REFUSALS),
    ...(call === 'events' && { 410: 'cursor_expired: events after the cursor are gone. List the items again' }),
    ...(absent && { 404: absent }),
  };
  return {
    200: { description: creates ? 'A repeat, which changed nothing' : 'Success', content },
    ...(creates && { 201: { description: 'Done, and durable', content } }),
    ...Object.fromEntries(
      Object.entries(problems).map(([status, description]) => [
        status,
        { description, content: { [PROBLEM_TYPE]: { schema: ref('Problem') } } },
      ]),
    ),
  };
}
