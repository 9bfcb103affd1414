// The schemas are written for JavaScript. This rewrites them for the tools of other languages. The result accepts
// all that the service accepts, and each field's description still states the whole rule.

type Node = Record<string, unknown>;

const INT32_MAX = 2 ** 31 - 1;

/** Go and Rust have no look-ahead or look-behind. */
const LOOKAROUND = /\(\?<?[!=](?:\\.|[^\\)])*\)/g;
/** A pattern that is one class of characters and a length. Go refuses a count over 1,000. */
const COUNTED_CLASS = /^\^(\[(?:\\.|[^\\\]])*\])\{(\d+),(\d+)\}\$$/;

function portablePattern(source: string): Node {
  // Python and .NET lack some or all of \p{...}, and Go and PHP lack \uXXXX.
  const pattern = source
    .replace(LOOKAROUND, '')
    .replaceAll('\\p{Cc}', '\\x00-\\x1F\\x7F-\\x9F')
    .replaceAll('\\p{Cs}', '')
    .replaceAll('\\u00', '\\x');
  const [, characters, min, max] = COUNTED_CLASS.exec(pattern) ?? [];
  return characters ? { pattern: `^${characters}*$`, minLength: Number(min), maxLength: Number(max) } : { pattern };
}

function portableObject(node: Node): Node {
  const { patternProperties, ...rest } = node as { patternProperties?: Record<string, Node> };
  // Generators know a map only by `additionalProperties`.
  if (patternProperties) return { ...rest, additionalProperties: Object.values(patternProperties)[0] };
  // Unless an answer is declared open, a generated client refuses the first field that a later release adds.
  if (node.additionalProperties !== false) return { additionalProperties: true, ...node };

  // Without this mark, generated Java sends an empty list for one that its caller left out, which is not the same.
  const { properties = {}, required = [] } = node as { properties?: Record<string, Node>; required?: string[] };
  const fields = Object.entries(properties).map(([name, field]) => [
    name,
    field.type === 'array' && !required.includes(name) ? { ...field, 'x-nullable': true } : field,
  ]);
  return { ...node, properties: Object.fromEntries(fields) };
}

function portableNode(node: Node): Node {
  if (node.type === 'string' && typeof node.pattern === 'string') return { ...node, ...portablePattern(node.pattern) };
  if ([node.type].flat().includes('integer') && Number(node.maximum) > INT32_MAX) return { ...node, format: 'int64' };
  if (node.type === 'array') {
    // `uniqueItems` does not take this check's place: generators would make a set, which may lose the order.
    const { '~refine': _, ...rest } = node;
    return rest;
  }
  if (node.type === 'boolean' && 'const' in node) {
    // OpenAPI Generator turns a boolean constant into Java that does not compile.
    const { const: value, ...rest } = node;
    return { ...rest, description: `always ${value}` };
  }
  return node.type === 'object' ? portableObject(node) : node;
}

/** A copy of a schema, or of a document with schemas in it. Examples are data, and stay as they are. */
export function portable<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(portable) as Value;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, key === 'example' ? child : portable(child)]);
  return portableNode(Object.fromEntries(entries)) as Value;
}
