import { closed, flag, linesOf, name, optional, reason, whole } from '../fields.js';
import { digestOf, type ItemKey, itemKeyOf, merged } from '../keys.js';
import { QUANTITY_MAX } from '../limits.js';
import type { ItemRef } from '../requests.js';
import type { ChangeResult } from '../results.js';
import { type Change, changeLevels, repeatedChange } from '../shared/changes.js';
import type { CommandDefinition } from './definition.js';

export interface AdjustRequest {
  id: string;
  lines: readonly (ItemRef & { delta: number })[];
  reason?: string;
  /** Record the loss even of units that are held, which takes `available` below 0. */
  allowShort?: boolean;
}

export interface Adjust extends Change {
  type: 'adjust';
  lines: (ItemKey & { delta: number })[];
  allowShort: boolean;
}

export const adjust: CommandDefinition<AdjustRequest, Adjust, ChangeResult> = {
  summary: 'Add to or take from what is available',
  role: 'admin',
  route: { path: '/v1/adjustments', creates: true, example: { id: 'delivery-7', lines: [{ sku: 'mug', delta: 100 }] } },
  answer: 'Success',
  schema: closed<AdjustRequest>({
    id: name,
    lines: linesOf<AdjustRequest['lines'][number]>({ delta: whole(-QUANTITY_MAX) }),
    reason: optional(reason),
    allowShort: optional(flag),
  }),

  parse({ id, lines: given, reason, allowShort = false }) {
    // Deltas of both signs can pass 2^53 on the way to a small sum.
    const lines = merged(
      given.map((line) => ({ ...itemKeyOf(line), delta: BigInt(line.delta) })),
      (sum, line) => {
        sum.delta += line.delta;
      },
    ).map((line) => ({ ...line, delta: Number(line.delta) }));
    const content = lines.map(({ sku, location, delta }) => [sku, location, delta]);
    const digest = digestOf(allowShort ? [...content, ['allowShort']] : content);
    return { type: 'adjust', id, lines, reason: reason ?? null, allowShort, digest };
  },

  lock: (command, locks) => locks.addChange(command),

  decide(unit, command) {
    const changes = command.lines.map((line) => ({ item: unit.itemOrNew(line), delta: line.delta }));
    return repeatedChange(unit, command) ?? changeLevels(unit, command, changes);
  },
};
