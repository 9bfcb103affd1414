import { COMMAND_TYPES, COMMANDS, type CommandType, type Requests } from './commands/index.js';
import * as field from './fields.js';
import { closed, linesOf, name, type ObjectSchema, optional, whole } from './fields.js';
import { EVENTS_WAIT_MS_MAX, PAGE_ITEMS_MAX } from './limits.js';
import type * as reads from './requests.js';

/** The argument of each library call. */
export interface Calls extends Requests {
  get: reads.GetRequest;
  getMany: reads.GetManyRequest;
  total: reads.TotalRequest;
  list: reads.ListRequest;
  history: reads.HistoryRequest;
  events: reads.EventsRequest;
  getDeduction: reads.GetDeductionRequest;
  listDeductions: reads.ListDeductionsRequest;
  forgetOwner: reads.ForgetOwnerRequest;
  check: reads.CheckRequest;
}

const location = optional(field.location);
const flag = optional(field.flag);
const limit = optional(whole(1, PAGE_ITEMS_MAX));
const cursor = optional({
  type: 'string',
  pattern: '^[\\w-]{1,2000}$',
  description: 'the "next" value of the page before',
});

const time = optional({
  type: 'string',
  pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?(Z|[+-][0-9]{2}:[0-9]{2}))?$',
  description: 'a day such as 2026-03-01, or a time with its zone, such as 2026-03-01T09:30:00Z',
});

const commandSchemas = Object.fromEntries(COMMAND_TYPES.map((type) => [type, COMMANDS[type].schema]));

/** The JSON Schema of each library call's argument. These both validate and document. */
export const requestSchemas: Record<keyof Calls, ObjectSchema> = {
  ...(commandSchemas as Record<CommandType, ObjectSchema>),
  get: closed<Calls['get']>({ sku: name, location, stale: flag }),
  getMany: closed<Calls['getMany']>({ items: linesOf<reads.ItemRef>({}) }),
  total: closed<Calls['total']>({ sku: name, locations: optional(field.locations) }),
  list: closed<Calls['list']>({
    prefix: optional(field.partOfName),
    sku: optional(name),
    location,
    search: optional(field.partOfName),
    low: flag,
    atMost: optional(whole(0)),
    cursor,
    limit,
    stale: flag,
  }),
  history: closed<Calls['history']>({ sku: name, location, cursor, limit, newestFirst: flag }),
  events: closed<Calls['events']>({ cursor, limit, waitMs: optional(whole(0, EVENTS_WAIT_MS_MAX)) }),
  getDeduction: closed<Calls['getDeduction']>({ id: name }),
  listDeductions: closed<Calls['listDeductions']>({
    owner: optional(name),
    sku: optional(name),
    state: optional(field.oneOf('held', 'confirmed', 'cancelled', 'expired')),
    unshipped: flag,
    since: time,
    until: time,
    newestFirst: flag,
    cursor,
    limit,
  }),
  forgetOwner: closed<Calls['forgetOwner']>({ owner: name }),
  check: closed<Calls['check']>({
    lines: linesOf<reads.QuantityLine>({ quantity: field.quantity }),
    from: optional(field.locations),
    split: optional(field.split),
    shipLater: flag,
    stale: flag,
  }),
};
