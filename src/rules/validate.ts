import type { Validator } from 'typebox/compile';
import { invalid, isObject } from './check.js';
import { LastunitError } from './errors.js';
import type { Schema } from './fields.js';
import { BATCH_COMMANDS_MAX, COMMAND_LINES_MAX } from './limits.js';
import { type Calls, requestSchemas } from './schemas.js';
import { Compile } from './typebox.js';

export { invalid, isObject };

const validators = new Map<Schema, Validator>();

function fits(schema: Schema, value: unknown): boolean {
  let validator = validators.get(schema);
  if (!validator) {
    validator = Compile(schema as object) as Validator;
    validators.set(schema, validator);
  }
  return validator.Check(value);
}

/** Gives the input back, typed, or throws `too_large` or an `invalid_request` that names the field. */
export function validate<Call extends keyof Calls>(call: Call, input: unknown): Calls[Call] {
  if (isObject(input)) {
    const { lines, items, from, locations } = input;
    if (Array.isArray(lines) && lines.length > COMMAND_LINES_MAX) {
      const message = `lines has ${lines.length} entries, and the limit is ${COMMAND_LINES_MAX}`;
      throw new LastunitError('too_large', message, { field: 'lines' });
    }
    if (hasHole(lines) || hasHole(items) || hasHole(from) || hasHole(locations)) {
      throw explain(requestSchemas[call], input, '');
    }
  }
  if (fits(requestSchemas[call], input)) return input as Calls[Call];
  throw explain(requestSchemas[call], input, '');
}

/** The validator skips the holes of a sparse array. */
const hasHole = (list: unknown): boolean => Array.isArray(list) && list.includes(undefined);

/** Checks a batch's envelope alone, since each command in it succeeds or fails on its own. */
export function validateBatch(input: unknown): unknown[] {
  if (!isObject(input)) throw invalid('', 'must be an object');
  const stray = Object.keys(input).find((key) => key !== 'commands');
  if (stray !== undefined) throw invalid(clip(stray), 'is not a known field (known: commands)');
  if (!Array.isArray(input.commands)) throw invalid('commands', 'must be a list');
  if (input.commands.length > BATCH_COMMANDS_MAX) {
    const message = `commands has ${input.commands.length} entries, and the limit is ${BATCH_COMMANDS_MAX}`;
    throw new LastunitError('too_large', message, { field: 'commands' });
  }
  return input.commands;
}

const clip = (text: string): string => (text.length > 60 ? `${text.slice(0, 60)}...` : text).toWellFormed();

/** Walks to the first fault and no further, since a list of all the faults of a large request would take seconds. */
function explain(schema: Schema, value: unknown, field: string): LastunitError {
  const { properties, items, required, maxItems = Infinity } = schema;
  const child = (key: string): string => (field ? `${field}.${clip(key)}` : clip(key));
  if (properties && isObject(value)) {
    const known = Object.keys(properties);
    const stray = Object.getOwnPropertyNames(value).find((key) => !known.includes(key));
    if (stray !== undefined) return invalid(child(stray), `is not a known field (known: ${known.join(', ')})`);
    const missing = required?.find((key) => value[key] === undefined);
    if (missing !== undefined) return invalid(child(missing), 'is required');
    for (const [key, inner] of Object.entries(properties)) {
      const given = value[key];
      if (given !== undefined && (hasHole(given) || !fits(inner, given))) return explain(inner, given, child(key));
    }
  }
  if (items && Array.isArray(value) && value.length <= maxItems) {
    const index = value.findIndex((entry) => !fits(items, entry));
    if (index >= 0) return explain(items, value[index], `${field}[${index}]`);
  }
  const fraction = schema.type?.includes('integer') && Number.isFinite(value) && !Number.isInteger(value);
  const advice = fraction ? `. For ${value}, count in the smallest unit, such as grams for kilograms` : '';
  return invalid(field, `must be ${schema.description ?? 'an object'}${advice}`);
}
