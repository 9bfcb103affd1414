import type { StockApi } from '../rules/api.js';
import { COMMAND_TYPES, COMMANDS } from '../rules/commands/index.js';
import type { Role } from './access.js';
import type { answerSchemas } from './openapi/answer-schemas.js';

/** A library call as an HTTP route. Both the router and the OpenAPI document are made from these. */
export interface Operation {
  call: Exclude<keyof StockApi, 'close'>;
  method: 'GET' | 'POST';
  path: string;
  /** The field of the call's argument that the path carries. */
  pathField?: string;
  role: Role;
  /** Stores something under its own `id`, so its first success is 201. */
  creates?: boolean;
  /** The code of the 404 of a read that finds nothing. */
  missing?: 'unknown_sku' | 'unknown_deduction';
  summary: string;
  answer: keyof typeof answerSchemas;
  /** A body, for the documentation. */
  example?: object;
}

export const commandOperations: readonly Operation[] = COMMAND_TYPES.map((call) => {
  const { route, role, summary, answer } = COMMANDS[call];
  return { call, method: 'POST', ...route, role, summary, answer };
});

export const batchOperation: Operation = {
  call: 'batch',
  method: 'POST',
  path: '/v1/batch',
  role: 'write',
  summary: 'Run many commands, each with its own result',
  answer: 'BatchResult',
  example: { commands: [{ type: 'deduct', id: 'order-2', lines: [{ sku: 'mug', quantity: 1 }] }] },
};

export const erasureOperation: Operation = {
  call: 'forgetOwner',
  method: 'POST',
  path: '/v1/erasures',
  role: 'admin',
  summary: "Remove an owner's name from every table",
  answer: 'Erasure',
  example: { owner: 'customer-17' },
};

export const readOperations: readonly Operation[] = [
  {
    call: 'get',
    method: 'GET',
    path: '/v1/stock/{sku}',
    pathField: 'sku',
    role: 'read',
    missing: 'unknown_sku',
    summary: 'Read an item',
    answer: 'Item',
  },
  {
    call: 'total',
    method: 'GET',
    path: '/v1/totals/{sku}',
    pathField: 'sku',
    role: 'read',
    missing: 'unknown_sku',
    summary: "Add up a SKU's locations",
    answer: 'Total',
  },
  {
    call: 'list',
    method: 'GET',
    path: '/v1/stock',
    role: 'read',
    summary: 'List items, by SKU and then location',
    answer: 'ItemPage',
  },
  {
    call: 'history',
    method: 'GET',
    path: '/v1/stock/{sku}/movements',
    pathField: 'sku',
    role: 'read',
    missing: 'unknown_sku',
    summary: "Read an item's ledger, oldest first",
    answer: 'MovementPage',
  },
  {
    call: 'getDeduction',
    method: 'GET',
    path: '/v1/deductions/{id}',
    pathField: 'id',
    role: 'read',
    missing: 'unknown_deduction',
    summary: 'Read a deduction with its returns, amendments and shipments',
    answer: 'DeductionWithReturns',
  },
  {
    call: 'listDeductions',
    method: 'GET',
    path: '/v1/deductions',
    role: 'read',
    summary: 'List deductions, by the time of their creation',
    answer: 'DeductionPage',
  },
  {
    call: 'events',
    method: 'GET',
    path: '/v1/events',
    role: 'read',
    summary: 'Read what has happened after a cursor, or wait for it',
    answer: 'EventPage',
  },
  {
    call: 'check',
    method: 'POST',
    path: '/v1/checks',
    role: 'read',
    summary: 'Ask whether a cart would fit now',
    answer: 'CheckResult',
    example: { lines: [{ sku: 'mug', quantity: 2 }] },
  },
];
