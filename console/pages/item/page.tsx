import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Item } from '../../../src/rules/results.js';
import { itemPath } from '../../api.js';
import { Opener } from '../../commands/opener.js';
import { CountForm } from '../../forms/count.js';
import { AdjustForm } from '../../forms/item.js';
import { ConfigureForm, MoveForm } from '../../forms/placement.js';
import { useLoad } from '../../load.js';
import { Heading } from '../../parts/heading.js';
import { Await, Empty } from '../../parts/states.js';
import { Tile } from '../../parts/tile.js';
import { listLink, trailOf, withQuery } from '../../route.js';
import { number } from '../../text/format.js';
import { t } from '../../text/language.js';
import { StockBadge, TotalLine } from '../total.js';
import { Holders } from './holders.js';
import { Ledger } from './ledger.js';
import { LevelChart } from './level-chart.js';

const FORMS = { configure: ConfigureForm, move: MoveForm, count: CountForm, adjust: AdjustForm };

export function ItemPage({ query }: { query: URLSearchParams }): JSX.Element {
  const [sku, location] = [query.get('sku') ?? '', query.get('location') ?? ''];
  const loaded = useLoad<Item>(withQuery(itemPath(sku), { location }), { everyMs: 3000 });
  const [form, setForm] = useState<keyof typeof FORMS>();
  const Form = form && FORMS[form];
  return (
    <>
      <Heading
        title={sku}
        badge={
          <>
            {location && <bdi class="place">{location}</bdi>}
            {loaded.data && <StockBadge item={loaded.data} />}
          </>
        }
        back={{ href: listLink('stock'), label: t.nav.stock }}
      >
        {loaded.data && (
          <>
            <Opener form="configure" open={setForm} />
            <Opener form="move" open={setForm} />
            <Opener form="count" open={setForm} />
            <Opener form="adjust" open={setForm} primary />
          </>
        )}
      </Heading>
      {loaded.problem?.code === 'unknown_sku' ? (
        <Empty icon="box" title={t.noSuchItem} hint={t.noSuchItemHint} />
      ) : (
        <Await loaded={loaded}>
          {(item) => (
            <>
              <div class="tiles four">
                <Tile label={t.available} value={number(item.available)} />
                <Tile label={t.held} value={number(item.held)} />
                <Tile label={t.onHand} value={number(item.onHand)} />
                <Tile label={t.sellable} value={number(item.sellable)} unit={t.marks(item.floor, item.lowAt)} />
              </div>
              <TotalLine sku={sku} revision={item.version} />
              <LevelChart item={item} query={query} />
              {item.held > 0 && <Holders item={item} />}
              <Ledger item={item} trail={trailOf(query)} />
              {Form && <Form item={item} close={() => setForm(undefined)} />}
            </>
          )}
        </Await>
      )}
    </>
  );
}
