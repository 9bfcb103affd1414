import type { JSX } from 'preact';
import type { Change, ImportReport } from '../../src/files/plan/report.js';
import { Card } from '../parts/card.js';
import { BeforeAfter, type Column, Difference, ItemName, Table } from '../parts/table.js';
import { Tile } from '../parts/tile.js';
import { itemName, number } from '../text/format.js';
import { t } from '../text/language.js';
import { noteText } from './remarks.js';

interface RowsProps<Row> {
  title: string;
  rows: Row[];
  total: number;
  columns: Column<Row>[];
}

function Rows<Row extends { line: number }>({ title, rows, total, columns }: RowsProps<Row>): JSX.Element | null {
  if (rows.length === 0) return null;
  const line: Column<Row> = { title: t.import.line, class: 'narrow muted', cell: (row) => row.line };
  return (
    <Card title={title} note={total > rows.length ? t.import.firstOf(rows.length, total) : undefined}>
      <Table label={title} rows={rows} columns={[line, ...columns]} rowKey={(row) => rows.indexOf(row)} />
    </Card>
  );
}

function Reading({ report }: { report: ImportReport }): JSX.Element {
  const { format, columns, locationColumns, alsoRead, ignored, committed } = report;
  const read = [...Object.values(columns), ...locationColumns, ...alsoRead];
  return (
    <div class="reading muted">
      {format && <p>{t.import.format(format)}</p>}
      {committed > 0 && <p>{t.import.committed(committed)}</p>}
      <p>
        {t.import.columnsRead} <bdi>{read.join(', ')}</bdi>
      </p>
      {ignored.length > 0 && (
        <p>
          {t.import.columnsIgnored} <bdi>{ignored.join(', ')}</bdi>
        </p>
      )}
    </div>
  );
}

export function Report({ report }: { report: ImportReport }): JSX.Element {
  const changes: Column<Change>[] = [
    {
      title: t.item,
      class: 'main',
      cell: (row) => (
        <span class="item">
          <ItemName item={row} />
        </span>
      ),
    },
    { title: t.change, class: 'number wide', cell: (row) => <Difference by={row.after - (row.before ?? 0)} /> },
    {
      title: t.onHand,
      class: 'number',
      cell: ({ before, after }) =>
        before === null ? (
          <>
            <span class="badge good">{t.import.created}</span> <b>{number(after)}</b>
          </>
        ) : (
          <BeforeAfter before={before} after={after} />
        ),
    },
  ];
  return (
    <>
      <div class="tiles four">
        {(['created', 'changed', 'unchanged', 'skipped'] as const).map((name) => (
          <Tile key={name} label={t.import[name]} value={number(report[name])} />
        ))}
      </div>
      <Reading report={report} />
      <Rows
        title={t.import.refusedRows}
        rows={report.refusals}
        total={report.refused}
        columns={[{ title: t.reason, cell: (row) => <bdi>{`${itemName(row)} ${noteText(row.note)}`}</bdi> }]}
      />
      <Rows
        title={t.import.skippedRows}
        rows={report.skippedRows}
        total={report.skipped}
        columns={[{ title: t.reason, cell: (row) => <bdi>{noteText(row.note)}</bdi> }]}
      />
      <Rows title={t.import.changes} rows={report.changes} total={report.created + report.changed} columns={changes} />
    </>
  );
}
