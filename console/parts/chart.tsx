import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { createStore, useStore } from '../store.js';
import { dateTime, number } from '../text/format.js';

export interface Series {
  label: string;
  /** A CSS custom property. */
  colour: string;
  values: (number | null)[];
}

interface ChartProps {
  label: string;
  timesMs: number[];
  series: Series[];
  height: number;
  /** The values have no fractions. */
  whole?: boolean;
  /** Each value holds until the next. */
  stepped?: boolean;
  /** Every change is among the points, so the value is known at any time between them. */
  exact?: boolean;
}

const darkQuery = matchMedia('(prefers-color-scheme: dark)');
const dark = createStore(darkQuery.matches);
darkQuery.addEventListener('change', () => dark.set(darkQuery.matches));

const wholeSteps = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

function timeTick(atMs: number, stepMs: number): string {
  const text = dateTime(atMs);
  if (stepMs < 1000) return `${text.slice(11)}.${String(Math.round(atMs) % 1000).padStart(3, '0')}`;
  if (stepMs < 60_000) return text.slice(11);
  if (stepMs < 3_600_000) return text.slice(11, 16);
  return stepMs < 86_400_000 ? text.slice(5, 16) : text.slice(0, 10);
}

/** The time under the pointer, kept within the times that have data. */
function pointedAt(plot: uPlot): number {
  const [times] = plot.data;
  const at = plot.posToVal(plot.cursor.left ?? 0, 'x');
  return Math.min(Math.max(at, times[0] ?? at), times[times.length - 1] ?? at);
}

/** A step's value is that of the last point before the pointer, where uPlot would take the nearest. */
const stepIndex = (plot: uPlot): number => Array.from(plot.data[0]).findLastIndex((at) => at <= pointedAt(plot));

/** A margin after the last step makes it visible, even if it is the only one. */
const withMargin = (_plot: uPlot, min: number, max: number): [number, number] => [
  min,
  max + ((max - min) / 20 || 1000),
];

function options(host: HTMLElement, { series, height, whole, stepped, exact }: ChartProps): uPlot.Options {
  const style = getComputedStyle(host);
  const colour = (name: string): string => style.getPropertyValue(name);
  const axis = { stroke: colour('--muted'), font: `12px ${style.fontFamily}`, ticks: { show: false } };
  const wash = (plot: uPlot, name: string): CanvasGradient => {
    const gradient = plot.ctx.createLinearGradient(0, 0, 0, plot.ctx.canvas.height);
    gradient.addColorStop(0, `${colour(name)}38`);
    gradient.addColorStop(1, `${colour(name)}00`);
    return gradient;
  };
  return {
    width: host.clientWidth,
    height,
    ms: 1,
    padding: [12, 24, 0, 0],
    cursor: { y: false, drag: { x: false, y: false }, ...(stepped && { dataIdx: stepIndex }) },
    hooks: { setCursor: exact ? [(plot) => plot.setLegend({})] : [] },
    scales: {
      x: stepped ? { range: withMargin } : {},
      y: { range: (_plot, min, max) => [Math.min(0, min * 1.08), Math.max(max, 1) * 1.08] },
    },
    axes: [
      {
        ...axis,
        size: 30,
        space: (_plot, _axis, _min, _max, width) => (width < 400 ? 80 : 130),
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, stepMs) => ticks.map((at) => timeTick(at, stepMs)),
      },
      {
        ...axis,
        space: 40,
        grid: { stroke: colour('--line'), width: 1 },
        ...(whole && { incrs: wholeSteps }),
        values: (_plot, ticks) => ticks.map(number),
        size: (_plot, labels) => 20 + 7.5 * (labels?.at(-1)?.length ?? 0),
      },
    ],
    series: [
      { label: ' ', value: (plot, at) => (at === null ? '' : dateTime(exact ? pointedAt(plot) : at)) },
      ...series.map(
        (line): uPlot.Series => ({
          label: line.label,
          stroke: colour(line.colour),
          fill: (plot) => wash(plot, line.colour),
          width: 2,
          // A value with no neighbour has no line to show it.
          points: {
            show: false,
            size: 5,
            fill: colour(line.colour),
            filter: (plot, index) => {
              const values = Array.from(plot.data[index] ?? []);
              return [...values.keys()].filter(
                (at) => values[at] != null && values[at - 1] == null && values[at + 1] == null,
              );
            },
          },
          ...(stepped && { paths: uPlot.paths.stepped?.({ align: 1 }) }),
          value: (_plot, value) => (value === null ? '' : number(value)),
        }),
      ),
    ],
    legend: { markers: { width: 0, fill: (_plot, index) => colour(series[index - 1]?.colour ?? '--line') } },
  };
}

export function Chart(props: ChartProps): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const data: uPlot.AlignedData = [props.timesMs, ...props.series.map((line) => line.values)];
  const look = [useStore(dark), props.exact, ...props.series.map((line) => line.label)].join();

  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const made = new uPlot(options(element, props), data, element);
    plot.current = made;
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: props.height }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [look]);
  useLayoutEffect(() => plot.current?.setData(data));

  return <div class="chart" ref={host} role="img" aria-label={props.label} />;
}
