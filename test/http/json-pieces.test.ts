import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bytesOf, jsonPieces } from '../../dist/http/answers/json-pieces.js';

test('an answer in pieces is the same JSON as in one', () => {
  const result = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.nat(40_000).map((length) => '杯'.repeat(length)),
  );
  const others = fc.constantFrom({}, { indexes: [1, 2] });
  fc.assert(
    fc.property(others, fc.array(result, { maxLength: 20 }), (fields, results) => {
      const pieces = jsonPieces({ ...fields, results }, '\n');
      const whole = `${JSON.stringify({ ...fields, results })}\n`;
      return pieces.join('') === whole && bytesOf(pieces) === Buffer.byteLength(whole);
    }),
  );
  expect(jsonPieces({ results: Array(100).fill('x'.repeat(40_000)) })).toHaveLength(101);
});
