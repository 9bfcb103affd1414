import type { Flavor } from '../flavors/flavor.js';
import type { Tables } from '../tables.js';
import { format1 } from './format-1.js';

/** The tables of an empty database. */
export function format2(flavor: Flavor, tables: Tables): string[] {
  const { name, word, integer, text } = flavor.columnTypes;
  const create = (role: keyof Tables, body: string, options = flavor.tableOptions): string =>
    `CREATE TABLE IF NOT EXISTS ${tables[role].name} (\n      ${body}\n    ) ${options}`;
  const epochIndex = flavor.sparseIndex(tables.items.name, 'epoch');
  const pendingIndex = flavor.sparseIndex(tables.outbox.name, 'pending');
  const reshaped = [tables.items, tables.deductions, tables.returns];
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
      held_to_ship ${integer} NOT NULL DEFAULT 0,
      floor_at ${integer} NOT NULL DEFAULT 0,
      low_at ${integer},
      pruned_version ${integer} NOT NULL DEFAULT 0,
      latest_ms ${integer} NOT NULL DEFAULT 0,
      PRIMARY KEY (sku, location)${epochIndex.clause},
      CHECK (held >= 0 AND available + held BETWEEN 0 AND 9007199254740991)`,
    ),
    ...epochIndex.statements,
    create(
      'deductions',
      `id ${name} NOT NULL,
      owner ${name},
      created_ms ${integer} NOT NULL,
      expires_ms ${integer},
      state ${word} NOT NULL,
      taken ${text} NOT NULL,
      changed_ms ${integer},
      details ${text},
      PRIMARY KEY (id)`,
    ),
    create(
      'returns',
      `deduction_id ${name} NOT NULL,
      id ${name} NOT NULL,
      restock ${integer} NOT NULL,
      created_ms ${integer} NOT NULL,
      returned ${text} NOT NULL,
      to_location ${name},
      digest ${word},
      PRIMARY KEY (deduction_id, id)`,
    ),
    create(
      'steps',
      `deduction_id ${name} NOT NULL,
      kind ${word} NOT NULL,
      id ${name} NOT NULL,
      ordinal ${integer} NOT NULL,
      digest ${word} NOT NULL,
      created_ms ${integer} NOT NULL,
      moved ${text} NOT NULL,
      expires_ms ${integer},
      PRIMARY KEY (deduction_id, kind, id)`,
    ),
    create(
      'outbox',
      `id ${word} NOT NULL,
      at_ms ${integer} NOT NULL,
      pending ${word},
      size ${integer},
      body ${text},
      PRIMARY KEY (id)${pendingIndex.clause}`,
    ),
    ...pendingIndex.statements,
    create(
      'events',
      `last_number ${integer} NOT NULL, at_ms ${integer} NOT NULL, body ${text} NOT NULL, PRIMARY KEY (last_number)`,
      flavor.ledgerOptions,
    ),
    create(
      'feed',
      `id ${integer} NOT NULL, numbered ${integer} NOT NULL, dropped ${integer} NOT NULL, PRIMARY KEY (id)`,
    ),
    create(
      'followers',
      `name ${name} NOT NULL, place ${integer}, holder ${word}, until_ms ${integer} NOT NULL, PRIMARY KEY (name)`,
    ),
    create(
      'lookups',
      `kind ${word} NOT NULL,
      name ${name} NOT NULL,
      created_ms ${integer} NOT NULL,
      tag ${name} NOT NULL,
      ids ${text},
      PRIMARY KEY (kind, name, created_ms, tag)`,
    ),
    ...format1(flavor, tables)
      .filter((statement) => !reshaped.some((table) => statement.includes(` ${table.name} (`)))
      .map((statement) => statement.replace(`entries ${text} NOT NULL,`, `$&\n      order_ms ${integer},`)),
  ];
}
