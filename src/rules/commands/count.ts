import { closed, flag, linesOf, name, optional, reason, whole } from '../fields.js';
import { digestOf, type ItemKey, itemKeyOf, pairKey } from '../keys.js';
import type { ItemRecord } from '../records.js';
import { refuse } from '../refusals.js';
import type { ItemRef } from '../requests.js';
import type { ChangeResult, Refusal } from '../results.js';
import { type Change, changeLevels, eachItemOnce, repeatedChange } from '../shared/changes.js';
import type { CommandDefinition } from './definition.js';

export interface CountLine extends ItemRef {
  onHand: number;
  /** Apply only if the item is still at this version. An item that does not exist is at 0. */
  ifVersion?: number;
  /** Apply the difference from what was on hand at this version, which keeps the sales made since. */
  asOfVersion?: number;
}

export interface CountRequest {
  id: string;
  lines: readonly CountLine[];
  reason?: string;
  /** Record a level below what is held, which takes `available` below 0. */
  allowShort?: boolean;
}

export interface Count extends Change {
  type: 'count';
  lines: (CountLine & ItemKey)[];
  allowShort: boolean;
}

interface Counted {
  line: CountLine;
  item: ItemRecord;
}

export const count: CommandDefinition<CountRequest, Count, ChangeResult> = {
  summary: 'Set what is on hand',
  role: 'admin',
  route: { path: '/v1/counts', creates: true, example: { id: 'stocktake-1', lines: [{ sku: 'mug', onHand: 98 }] } },
  answer: 'Success',
  schema: closed<CountRequest>({
    id: name,
    lines: linesOf<CountLine>({ onHand: whole(0), ifVersion: optional(whole(0)), asOfVersion: optional(whole(0)) }),
    reason: optional(reason),
    allowShort: optional(flag),
  }),

  parse({ id, lines: given, reason, allowShort = false }) {
    const lines = eachItemOnce(
      given.map((line) => {
        const { key, sku, location } = itemKeyOf(line);
        return { key, sku, location, onHand: line.onHand, ifVersion: line.ifVersion, asOfVersion: line.asOfVersion };
      }),
      'names an item that an earlier line counts. A count names each item once',
    );
    const content = lines.map((line) => [line.sku, line.location, line.onHand, line.ifVersion, line.asOfVersion]);
    const digest = digestOf(allowShort ? [...content, ['allowShort']] : content);
    return { type: 'count', id, lines, reason: reason ?? null, allowShort, digest };
  },

  lock(command, locks) {
    locks.addChange(command);
    for (const line of command.lines) {
      if (line.asOfVersion) locks.versions.set(pairKey(line.key, String(line.asOfVersion)), [line, line.asOfVersion]);
    }
  },

  decide(unit, command) {
    const counted = command.lines.map((line) => ({ line, item: unit.itemOrNew(line) }));
    const answer = repeatedChange(unit, command) ?? refusalIfMoved(counted);
    if (answer) return answer;
    const changes = counted.map(({ line, item }) => ({
      item,
      delta: line.onHand - unit.onHandAt(item, line.asOfVersion ?? item.version),
    }));
    return changeLevels(unit, command, changes);
  },
};

function refusalIfMoved(counted: Counted[]): Refusal | undefined {
  const isPruned = ({ line, item }: Counted): boolean => (line.asOfVersion ?? Infinity) < item.prunedVersion;
  const moved = counted.filter((entry) => {
    const { ifVersion = entry.item.version, asOfVersion = entry.item.version } = entry.line;
    const { version, countedVersion } = entry.item;
    return ifVersion !== version || asOfVersion > version || asOfVersion < countedVersion || isPruned(entry);
  });
  if (moved.length === 0) return undefined;
  const items = moved.map(({ item: { sku, location, version } }) => ({ sku, location, version }));
  const pruned = moved.find(isPruned)?.item;
  const message =
    pruned &&
    `The history of ${JSON.stringify(pruned.sku)} is pruned up to version ${pruned.prunedVersion}, ` +
      'so asOfVersion cannot be older than that. Count it again';
  return refuse({ code: 'version_mismatch', items }, message);
}
