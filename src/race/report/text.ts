import type { Interleaving, Report } from './report.js';
import { baselinesOf, COLUMNS, figure, methodOf, verdictOf } from './wording.js';

function align(rows: string[][], toRight: (column: number) => boolean): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number): string =>
    toRight(column) ? cell.padStart(width(column)) : cell.padEnd(width(column));
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

function interleavingText({ scheme, title, actors, start, steps, verdict, summary }: Interleaving): string[] {
  const cast = actors.map(({ name, process, wants }) => `${name} ${wants} in process ${process}`).join('; ');
  return [
    `${scheme}: ${title}`,
    `  The row is ${start}. ${cast}.`,
    ...steps.map(({ actor, action, outcome, row }, index) => {
      const after = row === (steps[index - 1]?.row ?? start) ? '' : `; the row is ${row}`;
      return `  ${String(index + 1).padStart(2)}. ${actor} ${action}: ${outcome}${after}`;
    }),
    `  ${verdict.toUpperCase()}. ${summary}`,
    '',
  ];
}

/** The table comes last, where the terminal leaves it in view. */
export function reportText(report: Report): string {
  const rows = report.schemes.map((result) => [
    result.name,
    ...COLUMNS.map(({ value }) => (result.ran ? figure(value(result)) : '-')),
    verdictOf(result),
  ]);
  const headings = ['Scheme', ...COLUMNS.map(({ heading }) => heading), 'Result'];
  const baselines = baselinesOf(report).map(([name, perSecond]) => `${name} ${figure(perSecond)}/s`);
  return [
    ...report.interleavings.flatMap(interleavingText),
    `${report.server} at ${report.database}`,
    methodOf(report).replaceAll('. ', '.\n'),
    '',
    ...align([headings, ...rows], (column) => column > 0 && column <= COLUMNS.length),
    '',
    `With no scheme at all: ${baselines.join(', ')}.`,
  ].join('\n');
}
