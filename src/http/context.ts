import type { Stock } from '../engine/stock.js';
import type { Access, Role } from './access.js';
import type { Responder } from './answers/responder.js';
import type { EventWaits } from './events/waits.js';
import type { Webhook } from './events/webhook.js';
import type { Traffic } from './metrics/traffic.js';

/** What a group of routes is given. A LastunitError that a handler throws is answered as a problem. */
export interface RouteContext {
  stock: Stock;
  traffic: Traffic;
  access: Access;
  respond: Responder;
  waits: EventWaits;
  webhook?: Webhook;
  /** The longest that a call may wait. */
  deadlineMs: number;
  /** How many commands the stock lets wait. */
  waitingMax: number;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The least role that may call the route, as in `{ config: { role: 'read' } }`. The default is `admin`. */
    role?: Role;
  }
  interface FastifyRequest {
    /** The caller's role. */
    role: Role;
  }
}
