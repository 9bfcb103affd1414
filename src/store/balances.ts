// The columns of an item that a sale changes. A batch over many items is spared sending and setting the others.
import type { ItemRecord } from '../rules/records.js';
import { type Cells, onlyColumns, perTable } from './tables.js';

/** MySQL and SQLite update by an insert, so this has every column that lacks a default. */
const COLUMNS = ['sku', 'location', 'available', 'held', 'version', 'issued', 'last_count_version', 'latest_ms'];

export const balancesOf = perTable((items) => onlyColumns(items, COLUMNS));

export function balanceCells(item: ItemRecord): Cells {
  const { sku, location, available, held, version, issued, countedVersion, latestMs } = item;
  return [sku, location, available, held, version, issued, countedVersion, latestMs];
}

export const onlyBalancesChanged = (item: ItemRecord, before: ItemRecord): boolean =>
  item.stored &&
  item.epoch === before.epoch &&
  item.heldToShip === before.heldToShip &&
  item.floor === before.floor &&
  item.lowAt === before.lowAt &&
  item.prunedVersion === before.prunedVersion;
