interface Wrapped {
  code?: unknown;
  errno?: unknown;
  originalCode?: unknown;
  cause?: Wrapped;
  meta?: Wrapped;
  driverAdapterError?: Wrapped;
}

/** The SQLSTATEs and error numbers in a library's error, the innermost first. */
export function codesIn(error: unknown, depth = 0): string[] {
  if (typeof error !== 'object' || error === null || depth > 5) return [];
  const { code, errno, originalCode, cause, meta, driverAdapterError } = error as Wrapped;
  return [
    ...[driverAdapterError, meta, cause].flatMap((inner) => codesIn(inner, depth + 1)),
    ...[originalCode, errno, code].filter((found) => found !== undefined).map(String),
  ];
}
