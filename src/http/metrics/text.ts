import type { StockStats } from '../../engine/stock.js';
import type { WebhookStats } from '../events/webhook.js';
import { LATENCY_BOUNDS_MS, type Tally, type Traffic } from './traffic.js';

type Sample = [suffixAndLabels: string, value: number];

const ENGINE: Record<keyof StockStats, [name: string, help: string]> = {
  waiting: ['waiting_commands', 'Commands accepted and not yet answered'],
  transactions: ['transactions_total', 'Transactions that carried commands'],
  commands: ['transaction_commands_total', 'Commands that those transactions carried'],
  retries: ['transaction_retries_total', 'Transactions run again after a conflict or a fault'],
  blockedItems: ['blocked_items', 'Items locked from outside, whose commands wait apart'],
  holdsReleased: ['holds_released_total', 'Overdue holds released'],
  cacheDeductions: ['cache_deductions_total', 'Deductions that went through the cache tier'],
  cacheShortfall: ['cache_shortfall_units_total', 'Units that the cache tier sold beyond the stock'],
  replicasHealthy: ['replicas_healthy', 'Replicas that are answering stale reads'],
  upkeepFailures: ['upkeep_failures_total', 'Runs of background work, such as releasing overdue holds, that failed'],
};

const WEBHOOK: Record<keyof WebhookStats, [name: string, help: string]> = {
  deliveries: ['webhook_deliveries_total', 'Posts that the receiver accepted'],
  failures: ['webhook_failures_total', 'Posts that failed, and are sent again'],
  gaps: ['webhook_gaps_total', 'Times that events were dropped before they were posted'],
  lagEvents: ['webhook_lag_events', "Events after the webhook's place"],
  lagSeconds: ['webhook_lag_seconds', 'Age of the oldest event that this process is trying to post'],
};

function plainFamilies<Key extends string>(
  names: Record<Key, [string, string]>,
  values: Record<Key, number>,
): string[] {
  return Object.entries<[string, string]>(names).map(([key, [name, help]]) =>
    family(name, name.endsWith('_total') ? 'counter' : 'gauge', help, [['', values[key as Key]]]),
  );
}

/** The Prometheus text format. Label values are the service's own words, never a caller's, so none needs escaping. */
export function metricsText(traffic: Traffic, stats: StockStats, webhook?: WebhookStats): string {
  return [
    ...callFamilies('command', traffic.commands),
    ...callFamilies('read', traffic.reads),
    ...callFamilies('batch_request', new Map([['batch', traffic.batches]])),
    ...plainFamilies(ENGINE, stats),
    ...(webhook ? plainFamilies(WEBHOOK, webhook) : []),
  ].join('');
}

function callFamilies(noun: string, tallies: Map<string, Tally>): string[] {
  const outcomes: Sample[] = [];
  const durations: Sample[] = [];
  for (const [type, tally] of tallies) {
    for (const [outcome, { count }] of tally.outcomes) outcomes.push([`{type="${type}",outcome="${outcome}"}`, count]);
    let calls = 0;
    for (const [bucket, count] of tally.buckets.entries()) {
      const boundMs = LATENCY_BOUNDS_MS[bucket];
      calls += count;
      durations.push([`_bucket{type="${type}",le="${boundMs ? boundMs / 1000 : '+Inf'}"}`, calls]);
    }
    durations.push([`_sum{type="${type}"}`, tally.totalMs / 1000], [`_count{type="${type}"}`, calls]);
  }
  return [
    family(`${noun}s_total`, 'counter', 'Answers, by ok, replayed or code', outcomes),
    family(`${noun}_duration_seconds`, 'histogram', 'Time from arrival to answer', durations),
  ];
}

function family(name: string, type: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([rest, value]) => `lastunit_${name}${rest} ${value}\n`);
  return `# HELP lastunit_${name} ${help}.\n# TYPE lastunit_${name} ${type}\n${lines.join('')}`;
}
