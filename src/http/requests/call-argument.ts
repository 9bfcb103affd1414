import type { FastifyRequest } from 'fastify';
import type { CallOptions } from '../../rules/api.js';
import type { Schema } from '../../rules/fields.js';
import { requestSchemas } from '../../rules/schemas.js';
import { invalid, isObject } from '../../rules/validate.js';
import type { Operation } from '../operations.js';

type Fields = Record<string, unknown>;

/** Builds a library call's argument from a request's path, query, headers and body. The library validates it. */
export function callArgument(operation: Operation, request: FastifyRequest, body: unknown): unknown {
  const { url } = request;
  const mark = url.indexOf('?');
  const query = mark < 0 ? '' : url.slice(mark + 1);
  if (operation.method === 'POST' && query) throw invalid('', 'takes its fields in the body, not in the query');
  const fields = operation.method === 'GET' ? parseQuery(query, operation) : body === undefined ? {} : body;
  if (!isObject(fields)) return fields;

  const { pathField } = operation;
  if (pathField) {
    const value = (request.params as Fields)[pathField];
    if (pathField in fields && fields[pathField] !== value)
      throw invalid(pathField, 'differs from the one in the path');
    fields[pathField] = value;
  }
  if (operation.creates && fields.id === undefined) {
    const key = request.headers['idempotency-key'];
    if (typeof key === 'string') fields.id = idempotencyKey(key);
  }
  return fields;
}

/** A caller may shorten the service's deadline, but not lengthen it. */
export function callOptions({ raw }: FastifyRequest, deadlineMsMax: number): CallOptions | undefined {
  const header = raw.headers['lastunit-deadline-ms'];
  if (header === undefined) return undefined;
  if (!/^[1-9]\d*$/.test(String(header))) throw invalid('Lastunit-Deadline-Ms', 'must be a whole number, 1 or more');
  return { deadlineMs: Math.min(Number(header), deadlineMsMax) };
}

function idempotencyKey(header: string): string {
  // Clients disagree on the encoding of other bytes in a header, so one id could arrive as two.
  if (/[^ -~]/.test(header)) throw invalid('Idempotency-Key', 'must be ASCII. Put any other id in the body');
  return /^"([^"\\]*)"$/.exec(header)?.[1] ?? header;
}

/** A list is given by repeating its name, as in `locations=north&locations=south`. */
function parseQuery(query: string, { call }: Operation): Fields {
  const schemas = new Map(call === 'batch' ? [] : Object.entries(requestSchemas[call].properties));
  const fields = new Map<string, unknown>();
  for (const pair of query.split('&').filter(Boolean)) {
    const [name = '', ...rest] = pair.split('=').map(decode);
    const [value, schema] = [rest.join('='), schemas.get(name)];
    if (schema?.type === 'array') fields.set(name, [...((fields.get(name) as string[] | undefined) ?? []), value]);
    else if (fields.has(name)) throw invalid(name, 'is given twice');
    else fields.set(name, schema ? typed(name, value, schema) : value);
  }
  return Object.fromEntries(fields);
}

// URLSearchParams would turn a bad escape into U+FFFD, and so into the name of another item.
function decode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    throw invalid('', 'query is not percent-encoded UTF-8. Write % as %25');
  }
}

/** Text that is not of its field's type stays text, for validation to refuse. */
function typed(name: string, value: string, { type }: Schema): unknown {
  // A form sends the fields that were left blank. Only a location can really be empty.
  if (value === '') return name === 'location' ? value : undefined;
  if (type === 'integer' && /^-?\d+$/.test(value)) return Number(value);
  if (type === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
  return value;
}
