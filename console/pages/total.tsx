import type { JSX } from 'preact';
import type { Item, Total } from '../../src/rules/results.js';
import { totalPath } from '../api.js';
import { useLoad } from '../load.js';
import { Heading } from '../parts/heading.js';
import { Await, Empty } from '../parts/states.js';
import { type Column, ItemCell, itemKey, Table } from '../parts/table.js';
import { Tile } from '../parts/tile.js';
import { listLink, totalLink } from '../route.js';
import { number } from '../text/format.js';
import { t } from '../text/language.js';

export function StockBadge({ item: { sellable, lowAt } }: { item: Item }): JSX.Element | null {
  if (sellable === 0) return <span class="badge bad">{t.stock.soldOut}</span>;
  return lowAt !== null && sellable <= lowAt ? <span class="badge warn">{t.stock.low}</span> : null;
}

export function ItemTable(props: { label: string; items: Item[]; busy?: boolean }): JSX.Element {
  const columns: Column<Item>[] = [
    {
      title: t.item,
      class: 'main',
      cell: (item) => (
        <div class="item">
          <ItemCell item={item} /> <StockBadge item={item} />
        </div>
      ),
    },
    { title: t.available, class: 'number', cell: (item) => <b>{number(item.available)}</b> },
    {
      title: t.held,
      class: 'number',
      cell: (item) => <span class={item.held ? 'some-held' : 'muted'}>{number(item.held)}</span>,
    },
    { title: t.onHand, class: 'number wide', cell: (item) => number(item.onHand) },
    { title: t.sellable, class: 'number wide', cell: (item) => number(item.sellable) },
    { title: t.lowAt, class: 'number wide muted', cell: (item) => (item.lowAt === null ? '' : number(item.lowAt)) },
  ];
  return <Table label={props.label} rows={props.items} columns={columns} rowKey={itemKey} busy={props.busy} />;
}

/** One line that leads to a SKU's total, for a SKU that has several locations. */
export function TotalLine({ sku, revision }: { sku: string; revision?: number }): JSX.Element | null {
  const { data, problem } = useLoad<Total>(totalPath(sku), { everyMs: 5000, revision });
  if (problem || data?.sku !== sku || data.items.length < 2) return null;
  return (
    <a class="total-line" href={totalLink(sku)}>
      <bdi>{t.total.line(sku, data.available, data.items.length)}</bdi>
    </a>
  );
}

export function TotalPage({ sku }: { sku: string }): JSX.Element {
  const loaded = useLoad<Total>(totalPath(sku), { everyMs: 3000 });
  return (
    <>
      <Heading title={sku} hint={t.total.hint} back={{ href: listLink('stock'), label: t.nav.stock }} />
      {loaded.problem?.code === 'unknown_sku' ? (
        <Empty icon="box" title={t.noSuchItem} hint={t.noSuchItemHint} />
      ) : (
        <Await loaded={loaded}>
          {(total) => (
            <>
              <div class="tiles four">
                {(['available', 'held', 'onHand', 'sellable'] as const).map((name) => (
                  <Tile key={name} label={t[name]} value={number(total[name])} />
                ))}
              </div>
              <section class="card flush">
                <ItemTable label={t.total.locations} items={total.items} />
              </section>
            </>
          )}
        </Await>
      )}
    </>
  );
}
