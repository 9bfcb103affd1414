import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Item } from '../../src/rules/results.js';
import { itemPath, type Problem, toProblem } from '../api.js';
import { useLoad } from '../load.js';
import { Heading } from '../parts/heading.js';
import { Icon } from '../parts/icon.js';
import { Await, Empty, Notice, ProblemNotice } from '../parts/states.js';
import { Tile } from '../parts/tile.js';
import { Units } from '../parts/units.js';
import { itemLink } from '../route.js';
import { runSale, SALE_BUYERS, SALE_SKU, SALE_UNITS, type Tally } from '../sample.js';
import { number } from '../text/format.js';
import { t } from '../text/language.js';
import { LiveStrip } from './live.js';

function Verdict({ sold, item }: { sold: number; item: Item }): JSX.Element {
  const exact = sold === SALE_UNITS && item.available === 0;
  return (
    <Notice tone={exact ? 'good' : 'warn'}>
      <p>{exact ? t.sale.exact(sold) : t.sale.disturbed(sold, item.available)}</p>
      <a class="button" href={itemLink(item)}>
        {t.sale.ledger}
      </a>
    </Notice>
  );
}

export function SalePage(): JSX.Element {
  const [tally, setTally] = useState<Tally>({ sold: 0, refused: 0 });
  const [run, setRun] = useState<{ busy?: boolean; item?: Item; problem?: Problem }>({});
  const ticket = useLoad<Item>(itemPath(SALE_SKU), { everyMs: run.busy ? 200 : 3000 });
  const [leaving] = useState(() => new AbortController());
  useEffect(() => () => leaving.abort(), []);

  async function start(): Promise<void> {
    if (run.busy) return;
    setRun({ busy: true });
    setTally({ sold: 0, refused: 0 });
    try {
      setRun({ item: await runSale(setTally, leaving.signal) });
    } catch (error) {
      setRun({ problem: toProblem(error) });
    }
  }

  const stocked = run.busy || (!run.item && !run.problem && ticket.data?.available === SALE_UNITS);
  return (
    <>
      <Heading
        title={t.sale.title}
        hint={t.sale.hint(SALE_BUYERS, SALE_UNITS)}
        back={{ href: '#/', label: t.nav.stock }}
      >
        {ticket.data && (
          <button type="button" class="primary" aria-busy={run.busy} onClick={start}>
            <Icon name="bolt" />
            {stocked ? t.sale.start : t.sale.again}
          </button>
        )}
      </Heading>
      <section class="card">
        {ticket.problem?.code === 'unknown_sku' ? (
          <Empty icon="box" title={t.sale.noSample} hint={t.sale.noSampleHint} />
        ) : (
          <Await loaded={ticket}>
            {(item) => {
              const shown = (run.item && run.item.version > item.version ? run.item : item).available;
              return (
                <div class="sale">
                  <div class="sale-figures">
                    <Tile label={t.sale.left} value={number(shown)} />
                    <Tile label={t.sale.sold} value={number(tally.sold)} />
                    <Tile label={t.sale.refused} value={number(tally.refused)} />
                  </div>
                  <Units columns={50} total={SALE_UNITS} left={shown} />
                  {run.item && <Verdict sold={tally.sold} item={run.item} />}
                  {run.problem && <ProblemNotice problem={run.problem} needs="admin" />}
                </div>
              );
            }}
          </Await>
        )}
      </section>
      <LiveStrip />
    </>
  );
}
