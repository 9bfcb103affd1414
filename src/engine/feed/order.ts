import { isItemChange } from '../../rules/events.js';
import { pairKey } from '../../rules/keys.js';
import type { OutboxRow } from '../../store/outbox.js';

interface Node {
  row: OutboxRow;
  /** How many rows must still go before it. */
  waitsFor: number;
  followers: Node[];
}

/**
 * Puts outbox rows in an order in which each item's versions rise. Their ids cannot do that: clocks step back, and
 * two processes can commit in one millisecond.
 */
export class VersionOrder {
  private readonly nodes: Node[];
  /** For each item, the rows that moved it, from the lowest version up. */
  private readonly chains = new Map<string, { version: number; node: Node }[]>();

  constructor(rows: OutboxRow[]) {
    this.nodes = rows.map((row) => ({ row, waitsFor: 0, followers: [] }));
    for (const node of this.nodes) {
      for (const [, , sku, location, version] of node.row.events.filter(isItemChange)) {
        const key = pairKey(sku, location);
        if (!this.chains.get(key)?.push({ version, node })) this.chains.set(key, [{ version, node }]);
      }
    }
    for (const chain of this.chains.values()) {
      chain.sort((first, second) => first.version - second.version);
      for (const [index, { node }] of chain.entries()) {
        if (chain[index - 1]?.node.followers.push(node)) node.waitsFor++;
      }
    }
  }

  /** Holds back whatever must follow a row that cannot be numbered this time. */
  waitFor({ events }: OutboxRow): void {
    for (const [, , sku, location, version] of events.filter(isItemChange)) {
      const chain = this.chains.get(pairKey(sku, location));
      if (!chain || (chain.at(-1)?.version ?? 0) <= version) continue;
      const next = chain.find((link) => link.version > version);
      if (next) next.node.waitsFor++;
    }
  }

  /** The rows that are not held back, in the order given wherever the versions allow it. Call it once. */
  sorted(): OutboxRow[] {
    const sorted: OutboxRow[] = [];
    const passed = new Set<Node>();
    for (const node of this.nodes) {
      passed.add(node);
      const ready = node.waitsFor === 0 ? [node] : [];
      for (const { row, followers } of ready) {
        sorted.push(row);
        for (const follower of followers) if (--follower.waitsFor === 0 && passed.has(follower)) ready.push(follower);
      }
    }
    return sorted;
  }
}
