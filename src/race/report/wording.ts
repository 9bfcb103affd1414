// What the terminal and the page both say.
import { ORDER_UNITS, type Report, type SchemeResult, SELL_OUT_STOCK, SELL_OUTS_MAX, wentWrong } from './report.js';

export type RanResult = Extract<SchemeResult, { ran: true }>;

export const figure = (value: number): string => value.toLocaleString('en-US', { maximumFractionDigits: 1 });

export const COLUMNS: { heading: string; value(result: RanResult): number; fault?: true }[] = [
  { heading: 'Orders/s', value: ({ perSecond }) => perSecond },
  { heading: 'p99 ms', value: ({ p99Ms }) => Math.ceil(p99Ms) },
  { heading: 'Retries', value: ({ retries }) => retries },
  { heading: 'Oversold', value: ({ oversold }) => oversold, fault: true },
  { heading: 'Lost updates', value: ({ lostUpdates }) => lostUpdates, fault: true },
];

export function verdictOf(result: SchemeResult): string {
  if (!result.ran) return `not run: ${result.reason}`;
  if (result.lostUpdates !== 0) return 'loses updates';
  if (wentWrong(result)) return result.lowestStock < 0 ? `stock fell to ${result.lowestStock}` : 'oversells';
  if (!result.safe) return 'unsafe, and lucky this time';
  if (result.name === 'engine-cache' && result.cachedOrders === 0) return 'right, but Redis went unused';
  return result.gaveUp > 0 ? `right, but ${figure(result.gaveUp)} gave up` : 'right';
}

export const methodOf = ({ buyers, processes, seconds }: Report): string =>
  `${buyers} buyers in ${processes} processes order ${ORDER_UNITS} units at a time. Speed, retries and lost updates ` +
  `are from a ${seconds} s rush on one item that cannot run out. Oversold units are from up to ${SELL_OUTS_MAX} sell-outs ` +
  `of a stock of ${SELL_OUT_STOCK}.`;

export const baselinesOf = ({ baselines }: Report): [string, number][] => [
  ['insert only', baselines.insertsPerSecond],
  ['update one hot row', baselines.hotRowUpdatesPerSecond],
];
