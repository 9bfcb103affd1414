import type { JSX } from 'preact';
import type { Figures } from '../../src/http/console/answers.js';
import type { TrafficSecond } from '../../src/http/metrics/traffic.js';
import { type Loaded, useLoad } from '../load.js';
import { Card } from '../parts/card.js';
import { Chart, type Series } from '../parts/chart.js';
import { Heading } from '../parts/heading.js';
import { Await } from '../parts/states.js';
import { type Column, Table } from '../parts/table.js';
import { Tile } from '../parts/tile.js';
import { number } from '../text/format.js';
import { t } from '../text/language.js';

const SPARK_SECONDS = 30;

const useFigures = (): Loaded<Figures> => useLoad('console/figures', { everyMs: 1000 });

function Spark({ values, tone }: { values: number[]; tone: string }): JSX.Element {
  const shown = [...Array(SPARK_SECONDS).fill(0), ...values].slice(-SPARK_SECONDS);
  const top = Math.max(...shown) || 1;
  const line = shown.map((value, second) => `${second},${(1 - value / top) * 10}`).join(' ');
  return (
    <svg class={`spark ${tone}`} viewBox={`0 0 ${SPARK_SECONDS - 1} 10`} preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`0,10 ${line} ${SPARK_SECONDS - 1},10`} />
      <polyline points={line} />
    </svg>
  );
}

function Tiles({ seconds }: { seconds: readonly TrafficSecond[] }): JSX.Element {
  const tile = (
    label: string,
    unit: string,
    tone: string,
    of: (second: TrafficSecond) => number | null,
  ): JSX.Element => {
    const values = seconds.map(of);
    const now = values.at(-1) ?? null;
    return (
      <Tile label={label} value={now === null ? '–' : number(now)} unit={unit}>
        <Spark tone={tone} values={values.map((value) => value ?? 0)} />
      </Tile>
    );
  };
  return (
    <div class="tiles three">
      {tile(t.live.accepted, t.live.perSecond, 'good', (second) => second.accepted)}
      {tile(t.live.refused, t.live.perSecond, 'warn', (second) => second.refused)}
      {tile(t.live.p99, t.live.ms, 'info', (second) => second.p99Ms)}
    </div>
  );
}

/** The headline figures, for the top of another page, which says why if the service does not answer. */
export function LiveStrip(): JSX.Element {
  const { data, problem } = useFigures();
  return <Tiles seconds={data && !problem ? data.seconds : []} />;
}

function Details({ seconds }: Figures): JSX.Element {
  const timesMs = seconds.map((second) => second.at);
  const line = (label: string, colour: string, name: Exclude<keyof TrafficSecond, 'codes'>): Series => ({
    label,
    colour,
    values: seconds.map((second) => second[name]),
  });
  const codes = new Map<string, number>();
  for (const [code, count] of seconds.flatMap((second) => Object.entries(second.codes))) {
    codes.set(code, (codes.get(code) ?? 0) + count);
  }
  const columns: Column<[string, number]>[] = [
    { title: t.live.code, class: 'main', cell: ([code]) => <span class="id">{code}</span> },
    { title: t.live.commands, class: 'number', cell: ([, count]) => <b>{number(count)}</b> },
  ];
  const throughput = [line(t.live.accepted, '--accent', 'accepted'), line(t.live.refused, '--warn', 'refused')];
  if (seconds.some((second) => second.failed > 0)) throughput.push(line(t.live.failed, '--bad', 'failed'));
  const latency = [line('p50', '--accent', 'p50Ms'), line('p99', '--info', 'p99Ms')];
  return (
    <>
      <Tiles seconds={seconds} />
      <div class="pair">
        <Card title={t.live.throughput}>
          <Chart label={t.live.throughput} timesMs={timesMs} series={throughput} height={220} whole />
        </Card>
        <Card title={t.live.latency}>
          <Chart label={t.live.latency} timesMs={timesMs} series={latency} height={220} />
        </Card>
      </div>
      <Card title={t.live.refusals}>
        {codes.size === 0 ? (
          <p class="nothing">{t.live.noRefusals}</p>
        ) : (
          <Table
            label={t.live.refusals}
            rows={[...codes].sort((a, b) => b[1] - a[1])}
            columns={columns}
            rowKey={([code]) => code}
          />
        )}
      </Card>
    </>
  );
}

export function LivePage(): JSX.Element {
  const figures = useFigures();
  return (
    <>
      <Heading title={t.nav.live} hint={t.live.hint} />
      {/* A rate is true only of its own second, so an old one is not shown. */}
      <Await loaded={figures.problem ? { ...figures, data: undefined } : figures}>
        {(data) => <Details {...data} />}
      </Await>
    </>
  );
}
