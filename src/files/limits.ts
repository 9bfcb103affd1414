export const MIB = 1024 * 1024;
export const CSV_BYTES_MAX = 256 * MIB;
export const XLSX_BYTES_MAX = 32 * MIB;
export const XLSX_UNZIPPED_BYTES_MAX = 256 * MIB;
export const XLSX_PARTS_MAX = 10_000;
export const FILE_LINES_MAX = 5_000_000;
export const ROW_LENGTH_MAX = 1_000_000;
/** The header is looked for in this many rows from the top. */
export const HEAD_ROWS_MAX = 100;
export const XLSX_DEPTH_MAX = 64;
/** Excel itself stops at 32,767. */
export const XLSX_CELL_LENGTH_MAX = 100_000;
export const XLSX_STRINGS_MAX = 2_000_000;
export const XLSX_STRINGS_BYTES_MAX = 96 * MIB;
/** Of the styles, the list of sheets and the list of parts, each of which is kept in memory. */
export const XLSX_INDEX_BYTES_MAX = 24 * MIB;
export const XLSX_MERGES_MAX = 1_000_000;
/** How many entries a report lists, of changes, skipped rows or refusals. Its totals count them all. */
export const SAMPLE_MAX = 100;
