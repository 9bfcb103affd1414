import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Item, Page } from '../../src/rules/results.js';
import { Opener } from '../commands/opener.js';
import { useTyped } from '../forms/fields.js';
import { NewItemForm } from '../forms/item.js';
import { useLoad } from '../load.js';
import { Heading } from '../parts/heading.js';
import { Icon } from '../parts/icon.js';
import { Pager } from '../parts/pager.js';
import { Await, Empty } from '../parts/states.js';
import { type Column, ItemCell, itemKey, Table } from '../parts/table.js';
import { setQuery, trailOf, withQuery } from '../route.js';
import { SALE_SKU } from '../sample.js';
import { number } from '../text/format.js';
import { t } from '../text/language.js';
import { LiveStrip } from './live.js';
import { Welcome } from './welcome.js';

const PAGE_ITEMS = 50;

function ItemTable({ items, busy }: { items: Item[]; busy: boolean }): JSX.Element {
  const columns: Column<Item>[] = [
    { title: t.item, class: 'main', cell: (item) => <ItemCell item={item} /> },
    {
      title: t.available,
      class: 'number',
      cell: (item) =>
        item.available > 0 ? <b>{number(item.available)}</b> : <span class="badge bad">{number(item.available)}</span>,
    },
    {
      title: t.held,
      class: 'number',
      cell: (item) => <span class={item.held ? 'some-held' : 'muted'}>{number(item.held)}</span>,
    },
    { title: t.onHand, class: 'number wide', cell: (item) => number(item.onHand) },
    { title: t.movements, class: 'number wide muted', cell: (item) => number(item.version) },
  ];
  return <Table label={t.nav.stock} rows={items} columns={columns} rowKey={itemKey} busy={busy} />;
}

export function StockPage({ query }: { query: URLSearchParams }): JSX.Element {
  const [prefix, trail] = [query.get('prefix') ?? '', trailOf(query)];
  const [typed, setTyped] = useTyped(prefix, (wanted) => setQuery({ prefix: wanted, page: undefined }));
  const [adding, setAdding] = useState(false);
  const search = useRef<HTMLInputElement>(null);
  const page = useLoad<Page<Item>>(withQuery('v1/stock', { prefix, cursor: trail.at(-1), limit: PAGE_ITEMS }), {
    everyMs: 5000,
  });

  useEffect(() => {
    const jump = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.current?.focus();
    };
    addEventListener('keydown', jump);
    return () => removeEventListener('keydown', jump);
  }, []);

  const form = adding && <NewItemForm close={() => setAdding(false)} />;
  if (page.data?.items.length === 0 && !page.pending && !page.problem && prefix === '') {
    return (
      <>
        {form}
        <Welcome addItem={() => setAdding(true)} />
      </>
    );
  }
  return (
    <>
      {form}
      <Heading title={t.nav.stock}>
        {page.data?.items.some((item) => item.sku === SALE_SKU) && (
          <a class="button" href="#/sale">
            <Icon name="bolt" />
            {t.sale.title}
          </a>
        )}
        <Opener form="newItem" icon="plus" primary open={() => setAdding(true)} />
      </Heading>
      <LiveStrip />
      <section class="card">
        <label class="search">
          <Icon name="search" />
          <input
            ref={search}
            type="search"
            aria-label={t.stock.search}
            placeholder={t.stock.search}
            autocapitalize="off"
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
          <kbd>/</kbd>
        </label>
        <Await loaded={page}>
          {({ items, next }) =>
            items.length === 0 ? (
              <Empty icon="search" title={t.stock.noMatch} hint={t.stock.noMatchHint} />
            ) : (
              <>
                <ItemTable items={items} busy={page.pending} />
                <Pager trail={trail} next={next} pending={page.pending} />
              </>
            )
          }
        </Await>
      </section>
    </>
  );
}
