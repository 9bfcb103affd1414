import type { Flavor } from '../flavors/flavor.js';
import type { Tables } from '../tables.js';

/** Released, and never edited. MySQL commits each statement alone, so all of them are safe to run again. */
export function format1(flavor: Flavor, tables: Tables): string[] {
  const { name, word, integer, text } = flavor.columnTypes;
  const create = (role: keyof Tables, body: string, options = flavor.tableOptions): string =>
    `CREATE TABLE IF NOT EXISTS ${tables[role].name} (\n      ${body}\n    ) ${options}`;
  const epochIndex = flavor.sparseIndex(tables.items.name, 'epoch');
  return [
    create(
      'items',
      `sku ${name} NOT NULL,
      location ${name} NOT NULL,
      available ${integer} NOT NULL,
      held ${integer} NOT NULL,
      version ${integer} NOT NULL,
      issued ${integer} NOT NULL,
      counted_version ${integer} NOT NULL,
      epoch ${word},
      PRIMARY KEY (sku, location)${epochIndex.clause},
      CHECK (available >= 0 AND held >= 0 AND available + held <= 9007199254740991)`,
    ),
    ...epochIndex.statements,
    create(
      'movements',
      `sku ${name} NOT NULL,
      location ${name} NOT NULL,
      version ${integer} NOT NULL,
      at_ms ${integer} NOT NULL,
      available_before ${integer} NOT NULL,
      held_before ${integer} NOT NULL,
      available_after ${integer} NOT NULL,
      held_after ${integer} NOT NULL,
      entries ${text} NOT NULL,
      PRIMARY KEY (sku, location, version)`,
      flavor.ledgerOptions,
    ),
    create(
      'deductions',
      `id ${name} NOT NULL,
      owner ${name},
      created_ms ${integer} NOT NULL,
      expires_ms ${integer},
      state ${word} NOT NULL,
      taken ${text} NOT NULL,
      PRIMARY KEY (id)`,
    ),
    create(
      'returns',
      `deduction_id ${name} NOT NULL,
      id ${name} NOT NULL,
      restock ${integer} NOT NULL,
      created_ms ${integer} NOT NULL,
      returned ${text} NOT NULL,
      PRIMARY KEY (deduction_id, id)`,
    ),
    create(
      'changes',
      `kind ${word} NOT NULL,
      id ${name} NOT NULL,
      digest ${word} NOT NULL,
      reason ${text},
      created_ms ${integer} NOT NULL,
      PRIMARY KEY (kind, id)`,
    ),
    create(
      'owners',
      `sku ${name} NOT NULL,
      owner ${name} NOT NULL,
      quantity ${integer} NOT NULL,
      PRIMARY KEY (sku, owner)`,
    ),
    create(
      'holds',
      `expires_ms ${integer} NOT NULL,
      deduction_id ${name} NOT NULL,
      sku ${name} NOT NULL,
      location ${name} NOT NULL,
      owner ${name},
      PRIMARY KEY (expires_ms, deduction_id, sku, location)`,
    ),
    create(
      'journal',
      `sku ${name} NOT NULL,
      location ${name} NOT NULL,
      serial ${integer} NOT NULL,
      at_ms ${integer} NOT NULL,
      sales ${text} NOT NULL,
      PRIMARY KEY (sku, location, serial)`,
    ),
    create('heartbeat', `id ${integer} NOT NULL, at_ms ${integer} NOT NULL, PRIMARY KEY (id)`),
  ];
}
