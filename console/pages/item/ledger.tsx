import type { JSX } from 'preact';
import type { Item, Movement, Page } from '../../../src/rules/results.js';
import { itemPath } from '../../api.js';
import { useLoad } from '../../load.js';
import { Card } from '../../parts/card.js';
import { Pager } from '../../parts/pager.js';
import { Await } from '../../parts/states.js';
import { BeforeAfter, type Column, Difference, Table, Time } from '../../parts/table.js';
import { deductionLink, withQuery } from '../../route.js';
import { number } from '../../text/format.js';
import { t } from '../../text/language.js';

const PAGE_MOVEMENTS = 25;

function Reference({ movement: { ref, deductionId, reason } }: { movement: Movement }): JSX.Element {
  if (deductionId === null) {
    return (
      <>
        {reason && <bdi>{reason}</bdi>} <bdi class="id muted">{ref}</bdi>
      </>
    );
  }
  return (
    <>
      <a class="id" href={deductionLink(deductionId)}>
        <bdi>{deductionId}</bdi>
      </a>{' '}
      {ref !== deductionId && <bdi class="id muted">{ref}</bdi>}
    </>
  );
}

export function Ledger({ item, trail }: { item: Item; trail: string[] }): JSX.Element {
  const query = { location: item.location, newestFirst: true, limit: PAGE_MOVEMENTS, cursor: trail.at(-1) };
  // Only the first page can change.
  const page = useLoad<Page<Movement>>(withQuery(`${itemPath(item.sku)}/movements`, query), {
    revision: trail.length === 0 ? item.version : 0,
  });
  const columns: Column<Movement>[] = [
    { title: t.version, class: 'wide muted narrow', cell: (row) => number(row.version) },
    { title: t.time, class: 'lead muted narrow', cell: (row) => <Time at={row.at} /> },
    {
      title: t.kind,
      class: 'tag narrow',
      cell: (row) => <span class={`badge ${row.kind}`}>{t.kinds[row.kind] ?? row.kind}</span>,
    },
    { title: t.reference, class: 'main', cell: (row) => <Reference movement={row} /> },
    { title: t.change, class: 'number', cell: (row) => <Difference by={row.after.available - row.before.available} /> },
    {
      title: t.available,
      class: 'number',
      cell: (row) => <BeforeAfter before={row.before.available} after={row.after.available} />,
    },
    { title: t.held, class: 'number', cell: (row) => <BeforeAfter before={row.before.held} after={row.after.held} /> },
  ];
  return (
    <Card title={t.ledger}>
      <Await loaded={page}>
        {({ items, next }) => (
          <>
            <Table
              label={t.ledger}
              rows={items}
              columns={columns}
              rowKey={(row) => row.version}
              busy={page.pending}
              stacked
            />
            <Pager trail={trail} next={next} pending={page.pending} />
          </>
        )}
      </Await>
    </Card>
  );
}
