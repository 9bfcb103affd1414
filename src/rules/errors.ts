/** An open set: later releases may add codes. */
export type ErrorCode =
  | 'invalid_request'
  | 'too_large'
  | 'unauthorized'
  | 'forbidden'
  | 'overloaded'
  | 'unavailable'
  | 'outcome_unknown'
  | 'transaction_aborted'
  | 'invalid_config'
  | 'schema_mismatch'
  | 'misconfigured'
  | 'corrupt'
  | 'cursor_expired'
  | (string & {});

/** Invalid input or a fault. A refusal, such as a shortage, is a returned value and never this. */
export class LastunitError extends Error {
  override readonly name: string = 'LastunitError';
  readonly code: ErrorCode;
  /** The input at fault, such as `lines[2].quantity`. */
  readonly field: string | undefined;

  constructor(code: ErrorCode, message: string, details: { field?: string; cause?: unknown } = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.field = details.field;
  }
}

/** Rows that contradict one another. No retry mends it. */
export class CorruptError extends LastunitError {
  constructor(what: string, damage: string) {
    super('corrupt', `The ${what} is damaged: ${damage}. Nothing was done. Run: lastunit audit --repair`);
  }
}

export class CorruptItemError extends CorruptError {
  constructor({ sku, location }: { sku: string; location: string }, damage: string) {
    super(`item ${JSON.stringify(sku)}${location ? ` at ${JSON.stringify(location)}` : ''}`, damage);
  }
}
