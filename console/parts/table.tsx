import type { ComponentChildren, JSX } from 'preact';
import type { ItemRef } from '../../src/rules/requests.js';
import { itemLink } from '../route.js';
import { dateTime, number, signed } from '../text/format.js';

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** `number` aligns right. On a phone `wide` is left out, `main` takes a line and `double` two thirds of one. */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  rowKey(row: Row): string | number;
  /** Each row becomes a card on a phone. */
  stacked?: boolean;
  busy?: boolean;
}

export function Table<Row>({ label, rows, columns, rowKey, stacked, busy }: TableProps<Row>): JSX.Element {
  return (
    <div class="scroller">
      <table aria-label={label} aria-busy={busy} class={stacked ? 'stacked' : undefined}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" class={column.class}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column) => (
                <td key={column.title} class={column.class} data-title={column.title}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const itemKey = (item: ItemRef): string => `${item.sku}\n${item.location}`;

export function ItemName({ item }: { item: ItemRef }): JSX.Element {
  return (
    <>
      <bdi>{item.sku}</bdi> {item.location && <bdi class="place">{item.location}</bdi>}
    </>
  );
}

export function ItemCell({ item }: { item: ItemRef }): JSX.Element {
  return (
    <a class="item" href={itemLink(item)}>
      <ItemName item={item} />{' '}
    </a>
  );
}

export function Time({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={at}>
      {dateTime(at)}
    </time>
  );
}

export function BeforeAfter({ before, after }: { before: number; after: number }): JSX.Element {
  if (before === after) return <span class="muted">{number(after)}</span>;
  return (
    <span class="before-after">
      <span class="muted">{number(before)} →</span> <b>{number(after)}</b>
    </span>
  );
}

export function Difference({ by }: { by: number }): JSX.Element {
  return <span class={by > 0 ? 'gain' : by < 0 ? 'loss' : 'muted'}>{signed(by)}</span>;
}
