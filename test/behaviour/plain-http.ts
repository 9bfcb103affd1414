import { LastunitError, type StockApi } from 'lastunit';
import { expect } from 'vitest';

/** The documented statuses, written out again so that the service's own table is checked. */
const THROWN: Record<string, number> = {
  cursor_expired: 410,
  invalid_request: 400,
  too_large: 413,
  overloaded: 503,
  unavailable: 503,
  outcome_unknown: 503,
};
const REFUSED: Record<string, number> = {
  unknown_deduction: 404,
  id_reused: 422,
  cancelled: 409,
  expired: 409,
  confirmed: 409,
  not_confirmed: 409,
  shipped: 409,
  revision_mismatch: 409,
  exceeds_held: 409,
  unknown_sku: 409,
  version_mismatch: 409,
  exceeds_deducted: 409,
  owner_limit: 409,
  overflow: 409,
  insufficient_stock: 409,
};

/** The routes as a user of `fetch` calls them. Every answer's status and media type are checked on the way. */
export function plainHttp(base: string): StockApi {
  async function send(path: string, init?: RequestInit): Promise<{ status: number; body: any }> {
    const response = await fetch(`${base}/v1/${path}`, init);
    const { status, headers } = response;
    const body: any = await response.json();
    expect(headers.get('content-type')).toContain(response.ok ? 'application/json' : 'application/problem+json');
    if (response.ok) return { status, body };
    const { type, title, detail, status: repeated, ...fields } = body;
    expect([typeof type, typeof title, detail, repeated]).toEqual(['string', 'string', fields.message, status]);
    if (!(fields.code in THROWN)) return { status, body: fields };
    expect(status).toBe(THROWN[fields.code]);
    if (status === 503) expect(headers.get('retry-after')).toMatch(/^\d+$/);
    throw new LastunitError(fields.code, fields.message, { field: fields.field });
  }

  async function post(path: string, fields: unknown, firstStatus: number): Promise<any> {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(fields) };
    const { status, body } = await send(path, init);
    expect(status, JSON.stringify(body)).toBe(
      body.ok === false ? REFUSED[body.code] : body.replayed ? 200 : firstStatus,
    );
    return body;
  }

  async function get(path: string, fields: object, absentCode?: string): Promise<any> {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(fields)) for (const one of [value ?? []].flat()) query.append(name, one);
    const { status, body } = await send(`${path}?${query}`);
    expect(status, JSON.stringify(body)).toBe(absentCode && body.code === absentCode ? 404 : 200);
    return status === 200 ? body : undefined;
  }

  const part = encodeURIComponent;
  return {
    adjust: (request) => post('adjustments', request, 201),
    count: (request) => post('counts', request, 201),
    configure: (request) => post('configurations', request, 201),
    deduct: (request) => post('deductions', request, 201),
    confirm: ({ id, ...rest }) => post(`deductions/${part(id)}/confirm`, rest, 200),
    cancel: ({ id, ...rest }) => post(`deductions/${part(id)}/cancel`, rest, 200),
    amend: ({ deductionId, ...rest }) => post(`deductions/${part(deductionId)}/amendments`, rest, 201),
    ship: ({ deductionId, ...rest }) => post(`deductions/${part(deductionId)}/shipments`, rest, 201),
    giveBack: ({ deductionId, ...rest }) => post(`deductions/${part(deductionId)}/returns`, rest, 201),
    batch: (request) => post('batch', request, 200),
    check: (request) => post('checks', request, 200),
    get: ({ sku, ...rest }) => get(`stock/${part(sku)}`, rest, 'unknown_sku'),
    total: ({ sku, ...rest }) => get(`totals/${part(sku)}`, rest, 'unknown_sku'),
    list: (request = {}) => get('stock', request),
    history: ({ sku, ...rest }) => get(`stock/${part(sku)}/movements`, rest, 'unknown_sku'),
    events: (request = {}) => get('events', request),
    getDeduction: ({ id, ...rest }) => get(`deductions/${part(id)}`, rest, 'unknown_deduction'),
    close: async () => {},
  };
}
