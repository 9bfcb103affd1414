import { EVENT_TYPES } from '../../rules/events.js';

/** The part of JSON Schema that the OpenAPI document uses. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  format?: string;
  const?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: boolean | Schema;
  items?: Schema;
  maxItems?: number;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export const ref = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });

const text: Schema = { type: 'string' };
const whole: Schema = { type: 'integer', format: 'int64' };
const flag: Schema = { type: 'boolean' };
const time: Schema = { type: 'string', format: 'date-time' };
const orNull = (schema: Schema): Schema => ({ ...schema, type: [schema.type as string, 'null'] });
const listOf = (items: Schema): Schema => ({ type: 'array', items });
// Not an enum: a generated client would fail on the first value that a later release adds.
const openSet = (...examples: string[]): Schema => ({
  ...text,
  description: `${examples.join(', ')}, or a later addition`,
});
const object = (required: Record<string, Schema>, optional: Record<string, Schema> = {}): Schema => ({
  type: 'object',
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
const page = (name: string, optional?: Record<string, Schema>): Schema =>
  object(
    { items: listOf(ref(name)), next: { ...orNull(text), description: 'the next cursor, or null at the end' } },
    optional,
  );

const item = { sku: text, location: text };
const balance = { available: whole, held: whole };
const quantities = listOf(ref('ItemQuantity'));
const success = {
  ok: { ...flag, const: true },
  replayed: { ...flag, description: 'true if this call changed nothing' },
};
const deduction = {
  id: text,
  state: openSet('held', 'confirmed', 'cancelled', 'expired'),
  owner: orNull(text),
  createdAt: time,
  expiresAt: orNull(time),
  revision: whole,
  shipLater: flag,
  metadata: { type: 'object', additionalProperties: text },
  lines: listOf(
    object(
      { ...item, quantity: whole, returned: whole, held: whole, shipped: whole, serial: whole },
      { serials: { ...listOf(listOf(whole)), description: 'pairs of a first number and a count' } },
    ),
  ),
};
const failure = { ok: { ...flag, const: false }, code: text, message: text };
const forCodes = (schema: Schema, codes: string): Schema => ({ ...schema, description: `with ${codes}` });
const details = {
  field: forCodes(text, 'invalid_request and too_large'),
  shortages: forCodes(listOf(ref('Shortage')), 'insufficient_stock'),
  items: forCodes(listOf(object(item, { version: whole })), 'unknown_sku, version_mismatch and overflow'),
  lines: forCodes(
    listOf(object({ ...item, requested: whole }, { returnable: whole, held: whole })),
    'exceeds_deducted and exceeds_held',
  ),
  revision: forCodes(whole, 'revision_mismatch'),
  cause: forCodes(text, 'unavailable, where no retry will help: corrupt or misconfigured'),
  limits: forCodes(listOf(object({ sku: text, limit: whole, owned: whole, requested: whole })), 'owner_limit'),
};

/** What the service sends. Later releases may add fields. */
export const answerSchemas = {
  Success: object(success),
  DeductionSuccess: object({ ...success, deduction: ref('Deduction') }),
  Deduction: object(deduction),
  DeductionWithReturns: object({
    ...deduction,
    returns: listOf(object({ id: text, restock: flag, createdAt: time, lines: quantities }, { to: text })),
    amendments: listOf(
      object({
        id: text,
        revision: whole,
        createdAt: time,
        lines: listOf(object({ ...item, delta: whole })),
        expiresAt: orNull(time),
      }),
    ),
    shipments: listOf(object({ id: text, createdAt: time, lines: quantities })),
  }),
  DeductionPage: page('Deduction'),
  Erasure: object({ ok: success.ok, deductions: whole }),
  ItemQuantity: object({ ...item, quantity: whole }),
  Item: object({
    ...item,
    ...balance,
    onHand: whole,
    sellable: whole,
    floor: whole,
    lowAt: orNull(whole),
    version: whole,
  }),
  Total: object({ sku: text, ...balance, onHand: whole, sellable: whole, items: listOf(ref('Item')) }),
  ItemPage: page('Item'),
  Movement: object({
    ...item,
    version: whole,
    kind: openSet(
      'adjust',
      'count',
      'configure',
      'deduct',
      'hold',
      'confirm',
      'amend',
      'ship',
      'return',
      'cancel',
      'expire',
      'repair',
    ),
    ref: text,
    deductionId: orNull(text),
    reason: orNull(text),
    at: time,
    before: object(balance),
    after: object(balance),
  }),
  MovementPage: page('Movement', {
    firstVersion: { ...whole, description: 'where the history starts, if older movements were pruned' },
  }),
  FeedEvent: object(
    { cursor: text, type: openSet(...EVENT_TYPES), at: time },
    { item: ref('Item'), deductionId: forCodes(text, 'deduction.expired') },
  ),
  EventPage: object({ items: listOf(ref('FeedEvent')), next: { ...text, description: 'the cursor to go on from' } }),
  Shortage: object({ ...item, requested: whole, available: whole }),
  CheckResult: object({ fits: flag, shortages: listOf(ref('Shortage')), lines: quantities }),
  BatchResult: object({ results: listOf({ anyOf: [ref('DeductionSuccess'), ref('Success'), ref('Failure')] }) }),
  Failure: object(failure, details),
  Problem: object({ type: text, title: text, status: { type: 'integer' }, detail: text, ...failure }, details),
} satisfies Record<string, Schema>;
