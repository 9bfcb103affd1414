import { checkAllocations } from './allocation.js';
import { checkAnswers, checkCauses } from './answers.js';
import { checkExactlyOnce, checkNothingUnasked, checkOrders, checkTillSells, checkWholeChanges } from './commands.js';
import { Evidence, type Violation } from './evidence.js';
import { checkFeeds } from './feed.js';
import type { History } from './history.js';
import { checkChains, checkOwners } from './ledgers.js';
import { checkDeductions } from './replay.js';
import type { Tables } from './tables.js';
import { Timeline } from './timeline.js';
import { checkArchive, checkAudits } from './upkeep.js';

/** Judges what the clients heard against what the database holds. Nothing in this folder imports the engine. */
export function check(history: History, tables: Tables, layout: string | undefined): Violation[] {
  const evidence = new Evidence(history, tables);
  checkAudits(evidence, layout?.startsWith('shards') === true);
  checkCauses(evidence);
  checkTillSells(evidence);
  checkFeeds(evidence, layout === 'clock');
  // A pruned id deducts again, so after pruning the answers cannot be held against the tables.
  if (history.archived) checkArchive(evidence, history.archived);
  else checkCommands(evidence);
  return evidence.violations;
}

function checkCommands(evidence: Evidence): void {
  checkExactlyOnce(evidence);
  checkNothingUnasked(evidence);
  checkOrders(evidence);
  checkChains(evidence);
  checkOwners(evidence);
  checkDeductions(evidence);
  const timelines = new Map(
    [...evidence.tables.ledgers].map(([item, ledger]) => [item, new Timeline(evidence, ledger)]),
  );
  checkWholeChanges(evidence, timelines);
  checkAllocations(evidence, timelines);
  checkAnswers(evidence, timelines);
}
