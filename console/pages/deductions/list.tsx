import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Deduction, Page } from '../../../src/rules/results.js';
import { DateField, LazyField, NameField, Select } from '../../forms/fields.js';
import { useLoad } from '../../load.js';
import { Heading } from '../../parts/heading.js';
import { Pager } from '../../parts/pager.js';
import { Await, Empty } from '../../parts/states.js';
import { type Column, Table, Time } from '../../parts/table.js';
import { deductionLink, type Query, setFilter, trailOf, withQuery } from '../../route.js';
import { itemName, number } from '../../text/format.js';
import { t } from '../../text/language.js';

const PAGE_DEDUCTIONS = 50;
const LINES_SHOWN = 2;
const STATES = ['held', 'confirmed', 'unshipped', 'cancelled', 'expired'];
const FILTERS = ['owner', 'sku', 'state', 'day'];

export const isWaitingToShip = ({ state, lines }: Deduction): boolean =>
  state === 'confirmed' && lines.some(({ held }) => held > 0);

export function StateBadge({ deduction }: { deduction: Deduction }): JSX.Element {
  const state = isWaitingToShip(deduction) ? 'unshipped' : deduction.state;
  return <span class={`badge ${state}`}>{t.states[state] ?? state}</span>;
}

export function DeductionCell({ id }: { id: string }): JSX.Element {
  return (
    <a class="id" href={deductionLink(id)}>
      <bdi>{id}</bdi>
    </a>
  );
}

export function Lookup({ id: first = '' }: { id?: string }): JSX.Element {
  const [id, setId] = useState(first);
  return (
    <form
      class="lookup"
      onSubmit={(event) => {
        event.preventDefault();
        location.hash = deductionLink(id.trim());
      }}
    >
      <NameField label={t.deduction.id} value={id} set={setId} required />
      <button type="submit">{t.deduction.open}</button>
    </form>
  );
}

/** A day in the browser's time zone, in which the page shows its times. */
function spanOf(day: string): Query {
  const start = new Date(`${day}T00:00`);
  if (!/^\d{4}-/.test(day) || Number.isNaN(start.getTime())) return {};
  const end = new Date(start);
  end.setDate(end.getDate() + 1);
  return { since: start.toISOString(), until: end.toISOString() };
}

function Lines({ lines }: Deduction): JSX.Element {
  return (
    <>
      {lines.slice(0, LINES_SHOWN).map((line) => (
        <div key={itemName(line)}>
          <b>{number(line.quantity)}</b> × <bdi>{itemName(line)}</bdi>
        </div>
      ))}
      {lines.length > LINES_SHOWN && <small>{t.deduction.moreLines(lines.length - LINES_SHOWN)}</small>}
    </>
  );
}

export function DeductionList({ query }: { query: URLSearchParams }): JSX.Element {
  const [owner = '', sku = '', state = '', day = ''] = FILTERS.map((name) => query.get(name) ?? '');
  const trail = trailOf(query);
  const filters = { owner, sku, ...(state === 'unshipped' ? { unshipped: true } : { state }), ...spanOf(day) };
  const page = useLoad<Page<Deduction>>(
    withQuery('v1/deductions', { ...filters, newestFirst: true, limit: PAGE_DEDUCTIONS, cursor: trail.at(-1) }),
    { everyMs: 5000 },
  );
  const columns: Column<Deduction>[] = [
    { title: t.deduction.created, class: 'lead muted narrow', cell: (row) => <Time at={row.createdAt} /> },
    { title: t.deduction.state, class: 'tag narrow', cell: (row) => <StateBadge deduction={row} /> },
    { title: t.reference, class: 'main', cell: (row) => <DeductionCell id={row.id} /> },
    { title: t.deduction.owner, class: 'main', cell: (row) => <bdi>{row.owner}</bdi> },
    { title: t.deduction.lines, class: 'main', cell: (row) => <Lines {...row} /> },
  ];
  const states = [['', t.any] as const, ...STATES.map((name) => [name, t.states[name] ?? name] as const)];
  const isFiltered = FILTERS.some((name) => query.has(name)) || trail.length > 0;
  return (
    <>
      <Heading title={t.nav.deductions}>
        <Lookup />
      </Heading>
      <section class="card">
        <div class="filters">
          <LazyField
            label={t.deduction.owner}
            placeholder={t.any}
            value={owner}
            set={(text) => setFilter({ owner: text })}
          />
          <LazyField label={t.sku} placeholder={t.any} value={sku} set={(text) => setFilter({ sku: text })} />
          <Select label={t.deduction.state} options={states} value={state} set={(name) => setFilter({ state: name })} />
          <DateField label={t.deduction.day} value={day} set={(text) => setFilter({ day: text })} />
        </div>
        <Await loaded={page}>
          {({ items, next }) => (
            <>
              {items.length > 0 ? (
                <Table
                  label={t.nav.deductions}
                  rows={items}
                  columns={columns}
                  rowKey={(row) => row.id}
                  busy={page.pending}
                  stacked
                />
              ) : (
                <Empty icon="receipt" {...(next ? t.noneYet : isFiltered ? t.deduction.noMatch : t.deduction.none)} />
              )}
              <Pager trail={trail} next={next} pending={page.pending} />
            </>
          )}
        </Await>
      </section>
    </>
  );
}
