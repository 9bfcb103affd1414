// The parts that request schemas are made of. Each description completes the sentence "<field> must be ...".
import {
  COMMAND_LINES_MAX,
  FROM_LOCATIONS_MAX,
  HOLD_SECONDS_MAX,
  NAME_LENGTH_MAX,
  QUANTITY_MAX,
  REASON_LENGTH_MAX,
} from './limits.js';

/** The part of JSON Schema that requests use. A schema both validates and documents. */
export interface Schema {
  type?: string | string[];
  description?: string;
  pattern?: string;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  /** TypeBox's keyword for a check in code. It is left out of the OpenAPI document. */
  '~refine'?: { check(value: unknown): boolean; error(): string }[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: boolean | Schema;
  maxProperties?: number;
}

export interface ObjectSchema extends Schema {
  properties: Record<string, Schema>;
}

/** A schema for each field of a type, so that a field that is forgotten, or wrongly required, does not compile. */
export type Fields<Shape> = {
  [Name in keyof Shape]-?: undefined extends Shape[Name] ? { optional: Schema } : Schema & { optional?: never };
};

export const optional = (schema: Schema): { optional: Schema } => ({ optional: schema });

export function closed<Shape>(fields: Fields<Shape>): ObjectSchema {
  const entries = Object.entries(fields as Record<string, Schema & { optional?: Schema }>);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([field, schema]) => [field, schema.optional ?? schema])),
    required: entries.filter(([, schema]) => !schema.optional).map(([field]) => field),
    additionalProperties: false,
  };
}

export function whole(minimum: number, maximum: number = QUANTITY_MAX): Schema {
  return { type: 'integer', minimum, maximum, description: `a whole number from ${minimum} to ${maximum}` };
}

export function oneOf(...words: string[]): Schema {
  return { type: 'string', enum: words, description: `one of ${words.join(', ')}` };
}

// Lengths are in the patterns, where they count code points, as the databases do.
const character = '[^\\p{Cc}\\p{Cs}]';
const namePattern = (lengthMin: number): string =>
  `^(?!\\.\\.?$)(?!\\s)${character}{${lengthMin},${NAME_LENGTH_MAX}}(?<!\\s)$`;
const nameRule = 'characters, with no control characters or white space at either end, and not "." or ".."';

export const name: Schema = {
  type: 'string',
  pattern: namePattern(1),
  description: `text of 1 to ${NAME_LENGTH_MAX} ${nameRule}`,
};
export const location: Schema = {
  type: 'string',
  pattern: namePattern(0),
  description: `text of up to ${NAME_LENGTH_MAX} ${nameRule}`,
};
export const partOfName: Schema = {
  type: 'string',
  pattern: `^${character}{0,${NAME_LENGTH_MAX}}$`,
  description: `text of up to ${NAME_LENGTH_MAX} characters, with no control characters`,
};
export const reason: Schema = {
  type: 'string',
  pattern: `^[^\\u0000\\p{Cs}]{0,${REASON_LENGTH_MAX}}$`,
  description: `text of up to ${REASON_LENGTH_MAX} characters, with no NUL or lone surrogate`,
};
export const locations: Schema = {
  type: 'array',
  items: location,
  minItems: 1,
  maxItems: FROM_LOCATIONS_MAX,
  // `uniqueItems` would hash each name with BigInts, which costs more than the rest of a deduction.
  '~refine': [{ check: (list) => !Array.isArray(list) || new Set(list).size === list.length, error: () => 'repeats' }],
  description: `a list of 1 to ${FROM_LOCATIONS_MAX} different locations`,
};
export const flag: Schema = { type: 'boolean', description: 'true or false' };
export const quantity: Schema = whole(1);
export const holdSeconds: Schema = whole(1, HOLD_SECONDS_MAX);
export const split: Schema = oneOf('allow', 'avoid', 'never');

/** A list of lines, each of which names an item and has these further fields. */
export function linesOf<Line>(fields: Fields<Omit<Line, 'sku' | 'location'>>): Schema {
  return {
    type: 'array',
    items: closed<object>({ sku: name, location: optional(location), ...fields }),
    minItems: 1,
    maxItems: COMMAND_LINES_MAX,
    description: `a list of 1 to ${COMMAND_LINES_MAX} lines`,
  };
}
