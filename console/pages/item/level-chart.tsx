import type { JSX } from 'preact';
import type { Levels } from '../../../src/http/console/answers.js';
import { PAGE_ITEMS_MAX } from '../../../src/rules/limits.js';
import type { Item } from '../../../src/rules/results.js';
import { Choice } from '../../forms/fields.js';
import { useLoad } from '../../load.js';
import { Card } from '../../parts/card.js';
import { Chart } from '../../parts/chart.js';
import { Await } from '../../parts/states.js';
import { setQuery, withQuery } from '../../route.js';
import { t } from '../../text/language.js';

const spans = [100, 1000, 100_000];

function Plot({ points, stride, nowMs }: Levels): JSX.Element {
  const first = points[0];
  const last = points.at(-1);
  if (!first || !last) return <div />;
  // The line runs on a little past the last movement, and never past the present.
  const endMs = Math.min(nowMs, last.atMs + (Math.ceil((last.atMs - first.atMs) / 20) || 60_000));
  const drawn = [...points, { ...last, atMs: endMs }];
  const series = [{ label: t.available, colour: '--accent', values: drawn.map((point) => point.available) }];
  if (drawn.some((point) => point.held > 0)) {
    series.push({ label: t.held, colour: '--warn', values: drawn.map((point) => point.held) });
  }
  return (
    <Chart
      label={t.level.title}
      timesMs={drawn.map((point) => point.atMs)}
      series={series}
      height={230}
      whole
      stepped
      exact={stride === 1}
    />
  );
}

export function LevelChart({ item, query }: { item: Item; query: URLSearchParams }): JSX.Element {
  const last = spans.find((span) => String(span) === query.get('last'));
  // A long range takes the service many reads, so it does not follow every sale.
  const long = Math.min(last ?? Infinity, item.version) > PAGE_ITEMS_MAX;
  const refresh = long ? { everyMs: 30_000 } : { everyMs: 30_000, revision: item.version };
  const levels = useLoad<Levels>(
    withQuery('console/levels', { sku: item.sku, location: item.location, last }),
    refresh,
  );
  const options = [
    ...spans.filter((span) => span < item.version).map((span) => [span, t.level.last(span)] as const),
    [undefined, t.level.all] as const,
  ];
  return (
    <Card
      title={t.level.title}
      note={levels.data && levels.data.stride > 1 ? t.level.sampled(levels.data.stride) : undefined}
      tools={
        options.length > 1 && (
          <Choice label={t.movements} options={options} value={last} set={(span) => setQuery({ last: span })} />
        )
      }
    >
      <Await loaded={levels}>{(data) => <Plot {...data} />}</Await>
    </Card>
  );
}
