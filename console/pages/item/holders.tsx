import type { JSX } from 'preact';
import type { Deduction, Item, Page } from '../../../src/rules/results.js';
import { useLoad } from '../../load.js';
import { Card } from '../../parts/card.js';
import { Await } from '../../parts/states.js';
import { type Column, Table, Time } from '../../parts/table.js';
import { withQuery } from '../../route.js';
import { number } from '../../text/format.js';
import { t } from '../../text/language.js';
import { DeductionCell, StateBadge } from '../deductions/list.js';

const HOLDERS_MAX = 50;

/** The open holds, and the paid orders that have not shipped, whose units are this item's `held`. */
export function Holders({ item: { sku, location, version } }: { item: Item }): JSX.Element {
  const options = { revision: version, everyMs: 10_000 };
  const holds = useLoad<Page<Deduction>>(
    withQuery('v1/deductions', { sku, state: 'held', limit: HOLDERS_MAX }),
    options,
  );
  const paid = useLoad<Page<Deduction>>(
    withQuery('v1/deductions', { sku, unshipped: true, limit: HOLDERS_MAX }),
    options,
  );
  const heldBy = ({ lines }: Deduction): number =>
    lines.find((line) => line.sku === sku && line.location === location)?.held ?? 0;
  const columns: Column<Deduction>[] = [
    { title: t.reference, class: 'lead', cell: (row) => <DeductionCell id={row.id} /> },
    { title: t.deduction.state, class: 'tag', cell: (row) => <StateBadge deduction={row} /> },
    { title: t.deduction.owner, class: 'main', cell: (row) => <bdi>{row.owner}</bdi> },
    {
      title: t.deduction.expires,
      class: 'number double muted',
      cell: (row) => row.expiresAt && <Time at={row.expiresAt} />,
    },
    { title: t.held, class: 'number', cell: (row) => <b>{number(heldBy(row))}</b> },
  ];
  const more = [holds.data?.next && 'held', paid.data?.next && 'unshipped'].flatMap((state) => state || []);
  // A hold that is confirmed between the two reads is in both.
  const both = holds.data &&
    paid.data && [...new Map([...holds.data.items, ...paid.data.items].map((row) => [row.id, row])).values()];
  return (
    <Card
      title={t.holders.title}
      tools={more.map((state) => (
        <a key={state} href={withQuery('#/deductions', { sku, state })}>
          {t.holders.all(t.states[state] ?? state)}
        </a>
      ))}
    >
      <Await loaded={{ ...(holds.problem ? holds : paid), data: both }}>
        {(rows) => (
          <Table
            label={t.holders.title}
            rows={rows.filter(heldBy)}
            columns={columns}
            rowKey={(row) => row.id}
            stacked
          />
        )}
      </Await>
    </Card>
  );
}
