import { checkAllocations } from './allocation.js';
import { checkAnswers } from './answers.js';
import { checkExactlyOnce, checkNothingUnasked, checkOrders, checkWholeChanges } from './commands.js';
import { Evidence, type Violation } from './evidence.js';
import { checkFeeds } from './feed.js';
import type { History } from './history.js';
import { checkChains, checkOwners } from './ledgers.js';
import { checkDeductions } from './replay.js';
import type { Tables } from './tables.js';
import { Timeline } from './timeline.js';

/** Judges what the clients heard against what the database holds. Nothing in this folder imports the engine. */
export function check(history: History, tables: Tables): Violation[] {
  const evidence = new Evidence(history, tables);
  checkExactlyOnce(evidence);
  checkNothingUnasked(evidence);
  checkOrders(evidence);
  checkChains(evidence);
  checkOwners(evidence);
  checkFeeds(evidence);
  checkDeductions(evidence);
  const timelines = new Map([...tables.ledgers].map(([item, ledger]) => [item, new Timeline(evidence, ledger)]));
  checkWholeChanges(evidence, timelines);
  checkAllocations(evidence, timelines);
  checkAnswers(evidence, timelines);
  return evidence.violations;
}
