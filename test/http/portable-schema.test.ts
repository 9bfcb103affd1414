import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openApiDocument } from '../../dist/http/openapi/document.js';
import { portable } from '../../dist/http/openapi/portable-schema.js';
import { requestSchemas } from '../../dist/rules/schemas.js';

const nodesOf = (value: any): any[] =>
  typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
const withPatterns = (value: unknown) => nodesOf(value).filter(({ pattern }) => typeof pattern === 'string');

function accepts({ pattern, minLength = 0, maxLength = Infinity }: any, text: string, flags = 'u') {
  return new RegExp(pattern, flags).test(text) && [...text].length >= minLength && [...text].length <= maxLength;
}

test("the document's patterns use only the syntax that Java, Python, Go and .NET share", () => {
  const patterns = withPatterns(openApiDocument()).map(({ pattern }) => pattern);
  expect(patterns).not.toEqual([]);
  expect(patterns.filter((pattern) => /\\[pPuk1-9]|\(\?[^:]|\d{4}\}/.test(pattern))).toEqual([]);
});

test('they accept whatever the service accepts, with or without Unicode mode', () => {
  const texts = fc.oneof(fc.string({ unit: 'binary' }), fc.string(), fc.constantFrom('😀'.repeat(128), '杯 子'));
  for (const schema of new Set(withPatterns(requestSchemas))) {
    const published = portable(schema);
    const holds = (text: string) =>
      !accepts(schema, text) || (accepts(published, text) && accepts(published, text, ''));
    fc.assert(fc.property(texts, holds));
  }
});

test('they still refuse an empty name, a long one and a control character', () => {
  const { sku } = portable<any>(requestSchemas.get).properties;
  expect(['mug', '', 'x'.repeat(129), 'a\tb', 'a\x85'].filter((text) => accepts(sku, text))).toEqual(['mug']);
});

test('every number that can pass 32 bits says that it has 64', () => {
  const large = nodesOf(openApiDocument()).filter(({ maximum }) => maximum >= 2 ** 31);
  expect(large).not.toEqual([]);
  expect(large.filter(({ format }) => format !== 'int64')).toEqual([]);
});
