import { closed, linesOf, name, optional, reason, whole } from '../fields.js';
import { digestOf, type ItemKey, itemKeyOf } from '../keys.js';
import { QUANTITY_MAX } from '../limits.js';
import type { ItemRef } from '../requests.js';
import type { ChangeResult } from '../results.js';
import { type Change, eachItemOnce, recordChange, repeatedChange } from '../shared/changes.js';
import type { CommandDefinition } from './definition.js';

export interface ConfigureLine extends ItemRef {
  /** No deduction takes `available` below this. Above 0 it is safety stock, and below 0 it allows backorders. */
  floor?: number;
  /** The item is low when `sellable` is at or below this. `null` clears it. */
  lowAt?: number | null;
}

export interface ConfigureRequest {
  id: string;
  lines: readonly ConfigureLine[];
  reason?: string;
}

export interface Configure extends Change {
  type: 'configure';
  lines: (ConfigureLine & ItemKey)[];
}

const lowAt = { ...whole(0), type: ['integer', 'null'], description: `${whole(0).description}, or null` };

export const configure: CommandDefinition<ConfigureRequest, Configure, ChangeResult> = {
  summary: "Set items' floors and low marks",
  role: 'admin',
  route: {
    path: '/v1/configurations',
    creates: true,
    example: { id: 'safety-1', lines: [{ sku: 'mug', floor: 2, lowAt: 10 }] },
  },
  answer: 'Success',
  schema: closed<ConfigureRequest>({
    id: name,
    lines: linesOf<ConfigureLine>({ floor: optional(whole(-QUANTITY_MAX)), lowAt: optional(lowAt) }),
    reason: optional(reason),
  }),

  parse({ id, lines: given, reason }) {
    const lines = eachItemOnce(
      given.map((line) => {
        const { key, sku, location } = itemKeyOf(line);
        return { key, sku, location, floor: line.floor, lowAt: line.lowAt };
      }),
      'names an item that an earlier line configures. Name each item once',
    );
    // In an object, JSON tells a field that is left alone from one that is cleared.
    const digest = digestOf(lines.map(({ sku, location, floor, lowAt }) => [sku, location, { floor, lowAt }]));
    return { type: 'configure', id, lines, reason: reason ?? null, digest };
  },

  lock: (command, locks) => locks.addChange(command),

  decide(unit, command) {
    const repeated = repeatedChange(unit, command);
    if (repeated) return repeated;
    for (const line of command.lines) {
      const item = unit.itemOrNew(line);
      const { floor = item.floor, lowAt = item.lowAt } = line;
      if (item.version > 0 && floor === item.floor && lowAt === item.lowAt) continue;
      unit.move(item, { kind: 'configure', ref: command.id, deductionId: null, atMs: unit.nowMs }, 0, 0);
      // Adding 0 turns a floor of -0 into the 0 that the database will give back.
      [item.floor, item.lowAt] = [floor + 0, lowAt];
    }
    return recordChange(unit, command);
  },
};
