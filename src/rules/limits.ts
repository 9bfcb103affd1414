export const QUANTITY_MAX = Number.MAX_SAFE_INTEGER;
export const NAME_LENGTH_MAX = 128;
export const REASON_LENGTH_MAX = 1000;
export const COMMAND_LINES_MAX = 5000;
export const BATCH_COMMANDS_MAX = 10_000;
export const BODY_BYTES_MAX = 8 * 1024 * 1024;
export const PAGE_ITEMS_DEFAULT = 100;
export const PAGE_ITEMS_MAX = 1000;
export const EVENTS_WAIT_MS_MAX = 30_000;
/** Ten years, which keeps every expiry a date that all clients can parse. */
export const HOLD_SECONDS_MAX = 315_360_000;
export const FROM_LOCATIONS_MAX = 50;
/** Each line that omits its location locks its SKU at every location of `from`. */
export const FROM_ITEMS_MAX = 50_000;
export const METADATA_PAIRS_MAX = 20;
export const METADATA_BYTES_MAX = 2048;
/** Each command on a stored deduction answers with the whole of it. This bounds those lines in one batch. */
export const BATCH_ANSWER_LINES_MAX = 250_000;
