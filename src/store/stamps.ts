// The columns that tell whether a deduction is still as it was made. Every change sets `changed_ms`.
import type { DeductionRecord } from '../rules/records.js';
import { type Cells, onlyColumns, perTable } from './tables.js';

export const stampsOf = perTable((deductions) => onlyColumns(deductions, ['id', 'created_ms', 'state', 'changed_ms']));

export const stampCells = ({ id, createdMs, state, changedMs }: DeductionRecord): Cells => [
  id,
  createdMs,
  state,
  changedMs,
];
