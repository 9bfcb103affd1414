import type { JSX } from 'preact';
import type { DeductionWithReturns } from '../../../src/rules/results.js';
import { Card } from '../../parts/card.js';
import { type Column, itemKey, Table, Time } from '../../parts/table.js';
import { dateTime, itemName, number, signed } from '../../text/format.js';
import { t } from '../../text/language.js';

interface Step {
  /** The service keeps no time for a cancel, outside the items' ledgers. */
  at: string | null;
  kind: string;
  label: string;
  id?: string;
  lines?: { sku: string; location: string; quantity?: number; delta?: number }[];
  note?: string;
}

/** The lines as they were first taken: today's, less every amendment. */
function firstLines({ lines, amendments }: DeductionWithReturns): Step['lines'] {
  const first = new Map(
    lines.map(({ sku, location, quantity }) => [itemKey({ sku, location }), { sku, location, quantity }]),
  );
  for (const { sku, location, delta } of amendments.flatMap((amendment) => amendment.lines)) {
    const key = itemKey({ sku, location });
    first.set(key, { sku, location, quantity: (first.get(key)?.quantity ?? 0) - delta });
  }
  return [...first.values()].filter(({ quantity }) => quantity > 0);
}

function stepsOf(deduction: DeductionWithReturns): Step[] {
  const { createdAt, amendments, shipments, returns, state, expiresAt } = deduction;
  const words = t.story;
  const later: (Step & { at: string })[] = [
    ...amendments.map(({ createdAt: at, id, lines, expiresAt: end }) => ({
      ...{ at, id, lines, kind: 'amend' },
      label: lines.length === 0 && end ? words.extended : words.amended,
      note: end ? words.until(dateTime(end)) : undefined,
    })),
    ...shipments.map(({ createdAt: at, id, lines }) => ({ at, id, lines, kind: 'ship', label: words.shipped })),
    ...returns.map(({ createdAt: at, id, lines, restock, to }) => ({
      ...{ at, id, lines, kind: 'return', label: words.returned },
      note: restock ? words.restocked(to) : words.writtenOff,
    })),
  ];
  const hasEnded = state === 'cancelled' || state === 'expired';
  return [
    ...(deduction.lines.length > 0
      ? [{ at: createdAt, kind: 'deduct', label: words.placed, lines: firstLines(deduction) }]
      : []),
    ...later.sort((a, b) => a.at.localeCompare(b.at)),
    ...(hasEnded ? [{ at: state === 'expired' ? expiresAt : null, kind: state, label: t.states[state] ?? state }] : []),
  ];
}

/** All that has happened to a deduction, oldest first. */
export function Story({ deduction }: { deduction: DeductionWithReturns }): JSX.Element {
  const columns: Column<Step>[] = [
    { title: t.time, class: 'lead muted narrow', cell: ({ at }) => at && <Time at={at} /> },
    { title: t.kind, class: 'tag narrow', cell: ({ kind, label }) => <span class={`badge ${kind}`}>{label}</span> },
    {
      title: t.deduction.lines,
      class: 'main',
      cell: ({ lines = [], note }) => (
        <>
          {lines.map((line) => (
            <div key={itemKey(line)}>
              <b>{line.delta === undefined ? number(line.quantity ?? 0) : signed(line.delta)}</b> ×{' '}
              <bdi>{itemName(line)}</bdi>{' '}
            </div>
          ))}
          {note && <bdi class="muted">{note}</bdi>}
        </>
      ),
    },
    { title: t.reference, class: 'main', cell: ({ id }) => id && <bdi class="id muted">{id}</bdi> },
  ];
  return (
    <Card title={t.story.title}>
      <Table
        label={t.story.title}
        rows={stepsOf(deduction)}
        columns={columns}
        rowKey={({ kind, id }) => `${kind} ${id}`}
        stacked
      />
    </Card>
  );
}
