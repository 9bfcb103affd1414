import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Compile } from 'typebox/compile';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { temporaryDir } from '../servers/index.js';
import { MAIN, order, type RunningService, serve } from './running-service.js';

let service: RunningService;
let document: any;
beforeAll(async () => {
  service = await serve();
  document = (await service.ask('/openapi.json')).body;
});
afterAll(() => service.stop());

const manual = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');

/** Follows references, and closes every object, so that a field that the document lacks is a failure. */
function exact(schema: any): any {
  if (Array.isArray(schema)) return schema.map(exact);
  if (typeof schema !== 'object' || schema === null) return schema;
  if (schema.$ref) return exact(document.components.schemas[schema.$ref.split('/').pop()]);
  const entries = Object.entries(schema).map(([key, value]) => [key, exact(value)]);
  return { ...Object.fromEntries(entries), ...(schema.type === 'object' && { additionalProperties: false }) };
}

function expectFit(content: any, value: unknown) {
  expect(Compile(exact(Object.values<any>(content)[0].schema)).Errors(value)).toEqual([]);
}

test('every example of the OpenAPI document succeeds, with an answer of the shape that it gives', async () => {
  expect(document.openapi).toBe('3.1.0');
  const called = [];
  for (const [template, methods] of Object.entries<any>(document.paths)) {
    for (const { operationId, requestBody, responses } of Object.values<any>(methods)) {
      const body = requestBody && (requestBody.content['application/json'].example ?? {});
      if (body) expectFit(requestBody.content, body);
      // The examples follow one order, which can no longer be cancelled once it has shipped.
      const id = operationId === 'cancel' ? 'order-0' : 'order-1';
      const reply = await service.ask(template.replace('{sku}', 'mug').replace(/\{\w+\}/, id), body);
      expect(reply.status, operationId).toBeLessThan(300);
      expectFit(responses[reply.status].content, reply.body);
      expect(manual('api')).toContain(template);
      called.push(operationId);
    }
  }
  expect(called).toEqual(expect.arrayContaining(['configure', 'deduct', 'amend', 'ship', 'batch', 'total', 'check']));
});

test('problems have the shape that the document gives', async () => {
  await service.stock('cap', 5);
  await service.ask('/v1/deductions', order('cap-1', 'cap'));
  const codes = [];
  for (const [template, body] of Object.values<[string, object]>([
    ['/v1/deductions', {}],
    ['/v1/deductions', order('cap-1', 'cap', 2)],
    ['/v1/deductions', order('x', 'none')],
    ['/v1/deductions', order('x', 'cap', 9)],
    ['/v1/deductions', { id: 'x', owner: 'p', lines: [{ sku: 'cap', quantity: 2, ownerLimit: 1 }] }],
    ['/v1/deductions/{deductionId}/returns', order('x', 'cap', 2)],
    ['/v1/counts', { id: 'x', lines: [{ sku: 'cap', onHand: 1, ifVersion: 0 }] }],
    ['/v1/adjustments', { id: 'x', lines: [{ sku: 'cap', delta: Number.MAX_SAFE_INTEGER }] }],
  ])) {
    const reply = await service.ask(template.replace(/\{\w+\}/, 'cap-1'), body);
    expectFit(document.paths[template].post.responses[reply.status].content, reply.body);
    codes.push(reply.body.code);
  }
  expect(new Set(codes).size).toBe(8);
});

test('the code in the API manual runs', async () => {
  const snippets = [...manual('api').matchAll(/```ts\n(.*?)```/gs)].map(([, code]) =>
    code
      .replace('sqlite:shop.db', `sqlite:${temporaryDir('manual')}/shop.db`)
      .replace('http://127.0.0.1:8080', service.url)
      .replace('delivery-8', 'from-the-manual')
      .replace('order-2', 'from-the-manual'),
  );
  expect(snippets).toHaveLength(2);
  for (const input of snippets) {
    expect(execFileSync(process.execPath, ['--input-type=module'], { input, encoding: 'utf8' })).toBe('');
  }
});

test('the configuration manual has every flag of serve', () => {
  const flags = execFileSync(process.execPath, [MAIN, 'serve', '--help'], { encoding: 'utf8' }).match(
    /^ {2}--[\w-]+/gm,
  );
  expect(flags?.length).toBeGreaterThan(10);
  for (const flag of flags ?? []) expect(manual('configuration')).toContain(`\`${flag.trim()}`);
});
