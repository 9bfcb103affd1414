import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Item, Page } from '../../src/rules/results.js';
import { send, toProblem } from '../api.js';
import { Opener } from '../commands/opener.js';
import { download } from '../download.js';
import { Choice, LazyField, useTyped } from '../forms/fields.js';
import { NewItemForm } from '../forms/item.js';
import { useLoad } from '../load.js';
import { Heading } from '../parts/heading.js';
import { Icon } from '../parts/icon.js';
import { Pager } from '../parts/pager.js';
import { Await, Empty } from '../parts/states.js';
import { toast } from '../parts/toast.js';
import { type Query, setFilter, trailOf, withQuery } from '../route.js';
import { SALE_SKU } from '../sample.js';
import { explain } from '../text/explain.js';
import { dateTime } from '../text/format.js';
import { t } from '../text/language.js';
import { LiveStrip } from './live.js';
import { ItemTable, TotalLine } from './total.js';
import { Welcome } from './welcome.js';

const PAGE_ITEMS = 50;

function Search({ value }: { value: string }): JSX.Element {
  const [typed, setTyped] = useTyped(value, (search) => setFilter({ search, prefix: undefined }));
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const jump = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener('keydown', jump);
    return () => removeEventListener('keydown', jump);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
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
  );
}

/** Saves every page of the list, with the versions that let an import keep the sales made meanwhile. */
function Download({ filters }: { filters: Query }): JSX.Element {
  const [isBusy, setBusy] = useState(false);
  async function save(): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    try {
      const response = await send(withQuery('console/export', filters), {});
      download(`stock-${dateTime(Date.now()).slice(0, 10)}.csv`, await response.blob());
    } catch (error) {
      toast(explain(toProblem(error)), 'bad');
    }
    setBusy(false);
  }
  return (
    <button type="button" title={t.stock.downloadHint} aria-busy={isBusy} onClick={save}>
      <Icon name="download" />
      {t.stock.download}
    </button>
  );
}

export function StockPage({ query }: { query: URLSearchParams }): JSX.Element {
  // Links that were saved from release 0.1.0 have a prefix in place of a search.
  const [search = '', prefix = '', location = '', show = ''] = ['search', 'prefix', 'location', 'show'].map(
    (name) => query.get(name) ?? '',
  );
  const filters = {
    search,
    prefix,
    location,
    low: show === 'low' || undefined,
    atMost: show === 'sold-out' ? 0 : undefined,
  };
  const trail = trailOf(query);
  const [adding, setAdding] = useState(false);
  const page = useLoad<Page<Item>>(withQuery('v1/stock', { ...filters, cursor: trail.at(-1), limit: PAGE_ITEMS }), {
    everyMs: 5000,
  });
  const shown = page.data?.items ?? [];

  const form = adding && <NewItemForm close={() => setAdding(false)} />;
  if (page.data && shown.length === 0 && !page.pending && !page.problem && query.size === 0) {
    return (
      <>
        {form}
        <Welcome addItem={() => setAdding(true)} />
      </>
    );
  }
  const skus = new Set(shown.map(({ sku }) => sku));
  const [onlySku] = skus.has(search) ? [search] : skus.size === 1 ? skus : [];
  const views = [
    ['', t.stock.all],
    ['low', t.stock.low],
    ['sold-out', t.stock.soldOut],
  ] as const;
  return (
    <>
      {form}
      <Heading title={t.nav.stock}>
        {skus.has(SALE_SKU) && (
          <a class="button" href="#/sale">
            <Icon name="bolt" />
            {t.sale.title}
          </a>
        )}
        <Download filters={filters} />
        <Opener form="newItem" icon="plus" primary open={() => setAdding(true)} />
      </Heading>
      <LiveStrip />
      <section class="card">
        <div class="stock-tools">
          <Search value={search || prefix} />
          <LazyField
            label={t.location}
            placeholder={t.any}
            suggestions={[...new Set(shown.map((item) => item.location))].filter(Boolean)}
            value={location}
            set={(name) => setFilter({ location: name })}
          />
          <Choice label={t.stock.show} options={views} value={show as ''} set={(view) => setFilter({ show: view })} />
        </div>
        {onlySku && <TotalLine sku={onlySku} />}
        <Await loaded={page}>
          {({ items, next }) => (
            <>
              {items.length > 0 ? (
                <ItemTable label={t.nav.stock} items={items} busy={page.pending} />
              ) : (
                <Empty icon="search" {...(next ? t.noneYet : t.stock.noMatch)} />
              )}
              <Pager trail={trail} next={next} pending={page.pending} />
            </>
          )}
        </Await>
      </section>
    </>
  );
}
