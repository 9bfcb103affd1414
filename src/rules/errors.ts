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

/** An item whose rows contradict one another. No retry mends it. */
export class CorruptItemError extends LastunitError {
  constructor({ sku, location }: { sku: string; location: string }, damage: string) {
    const item = JSON.stringify(sku) + (location ? ` at ${JSON.stringify(location)}` : '');
    super('corrupt', `The item ${item} is damaged: ${damage}. Nothing was done. Run: lastunit audit --repair`);
  }
}
