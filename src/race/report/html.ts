import { STYLE } from './html-style.js';
import { type Interleaving, type Report, type SchemeResult, wentWrong } from './report.js';
import { baselinesOf, COLUMNS, figure, methodOf, type RanResult, verdictOf } from './wording.js';

class Markup {
  constructor(readonly text: string) {}
}

type Piece = string | number | Markup | Markup[];

function render(piece: Piece): string {
  if (Array.isArray(piece)) return piece.map(render).join('');
  return piece instanceof Markup ? piece.text : String(piece).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** Whatever is interpolated is text, unless it is other markup. */
const html = (texts: TemplateStringsArray, ...pieces: Piece[]): Markup =>
  new Markup(String.raw({ raw: texts }, ...pieces.map(render)));

const toneOf = (result: SchemeResult): string =>
  !result.ran ? 'plain' : wentWrong(result) || !result.safe ? 'wrong' : 'right';

const VERDICT_TONES: Record<Interleaving['verdict'], string> = {
  right: 'right',
  oversold: 'wrong',
  'lost update': 'wrong',
  'missed change': 'caution',
};

function headlines(ran: RanResult[], { baselines }: Report): Markup {
  const tile = (value: string, label: string): Markup => html`<div class="card"><b>${value}</b>${label}</div>`;
  const best = ran.find((result) => toneOf(result) === 'right');
  const ratio = baselines.insertsPerSecond / (baselines.hotRowUpdatesPerSecond || 1);
  return html`<div class="tiles">
    ${best ? tile(`${figure(best.perSecond)}/s`, `by ${best.name}, the fastest that is right`) : ''}
    ${tile(`${ran.filter(wentWrong).length} of ${ran.length}`, 'schemes went wrong under load')}
    ${tile(`${ratio.toFixed(1)}×`, 'inserts over hot-row updates')}
  </div>`;
}

function chart(ran: RanResult[], report: Report): Markup {
  const baselines = baselinesOf(report);
  const longest = Math.max(1, ...ran.map(({ perSecond }) => perSecond), ...baselines.map(([, rate]) => rate));
  const bar = (name: string, rate: number, tone: string, note = ''): Markup =>
    html`<div class="bar ${tone}"><span>${name}</span>
      <div><i style="--share:${(rate / longest).toFixed(4)}"></i><b>${figure(rate)}</b><em>${note}</em></div></div>`;
  const group = (heading: string, bars: Markup[]): Markup =>
    html`${bars.length ? html`<h3>${heading}</h3>` : ''}${bars}`;
  const barsOf = (tone: string): Markup[] =>
    ran
      .filter((result) => toneOf(result) === tone)
      .map((result) => bar(result.name, result.perSecond, tone, tone === 'wrong' ? verdictOf(result) : ''));
  return html`<figure class="card" aria-label="Orders a second, by scheme">
    ${group('Right', barsOf('right'))}
    ${group('Unsafe at any speed', barsOf('wrong'))}
    ${group(
      'No scheme, one commit a statement',
      baselines.map(([name, rate]) => bar(name, rate, 'plain')),
    )}
  </figure>`;
}

function tableRow(result: SchemeResult): Markup {
  const head = html`<th scope="row">${result.name}</th><td class="how">${result.how}</td>`;
  const verdict = html`<span class="tag ${toneOf(result)}">${verdictOf(result)}</span>`;
  if (!result.ran) return html`<tr>${head}<td colspan="${COLUMNS.length + 1}">${verdict}</td></tr>`;
  const cells = COLUMNS.map(
    ({ value, fault }) =>
      html`<td class="figure ${value(result) === 0 ? 'nil' : fault ? 'fault' : ''}">${figure(value(result))}</td>`,
  );
  return html`<tr>${head}${cells}<td>${verdict}</td></tr>`;
}

/** Lets a line break before a WHERE or a list and after a comma, rather than inside a time. */
const phrases = (text: string): Markup[] =>
  text.split(/(?<= )(?=WHERE|\[)|(?<=, ?)(?! )/).map((phrase) => html`<span class="phrase">${phrase}</span>`);

function interleaving({ scheme, title, actors, start, steps, verdict, summary }: Interleaving): Markup {
  const tone = VERDICT_TONES[verdict];
  const rows = steps.map(({ actor, action, outcome, row }, index) => {
    const lanes = actors.map(({ name }) =>
      name === actor
        ? html`<td><div class="step ${name}">${action.startsWith('SET') ? html`<code>${phrases(action)}</code>` : action}
            <small>${phrases(outcome)}</small></div></td>`
        : html`<td></td>`,
    );
    const changed = row !== (steps[index - 1]?.row ?? start);
    return html`<tr><th scope="row">${index + 1}</th>${lanes}<td class="state">${changed ? phrases(row) : ''}</td></tr>`;
  });
  const heads = actors.map(
    ({ name, process, wants }) =>
      html`<th><b class="actor ${name}">${name}</b> ${wants}<small>process ${process}</small></th>`,
  );
  return html`<article class="card ${actors.length > 2 ? 'wide' : ''}">
    <header><h3><code>${scheme}</code>${title}</h3><span class="tag ${tone}">${verdict}</span></header>
    <div class="scroll"><table class="lanes">
      <thead><tr><td></td>${heads}<th>The row<small class="state">${start}</small></th></tr></thead><tbody>${rows}</tbody>
    </table></div>
    <p class="ending ${tone}">${summary}</p>
  </article>`;
}

function interleavings(heading: string, lead: string, list: Interleaving[]): Piece {
  if (list.length === 0) return '';
  const narrowFirst = list.toSorted((a, b) => Number(a.actors.length > 2) - Number(b.actors.length > 2));
  return html`<h2>${heading}</h2><p>${lead}</p><div class="plays">${narrowFirst.map(interleaving)}</div>`;
}

/** One page that loads nothing and runs no script. */
export function reportHtml(report: Report): string {
  const ran = report.schemes.filter((result) => result.ran).sort((a, b) => b.perSecond - a.perSecond);
  const played = (right: boolean): Interleaving[] =>
    report.interleavings.filter(({ verdict }) => (verdict === 'right') === right);
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>lastunit race on ${report.server}</title>
<style>${new Markup(STYLE)}</style>
<main>
  <p class="brand">lastunit race</p>
  <h1>Who gets the last unit on ${report.server}?</h1>
  <p><code>${report.database}</code> · ${report.startedAt.slice(0, 16).replace('T', ' ')} UTC</p>
  ${headlines(ran, report)}
  <h2>Orders a second on one item</h2>
  <p>${methodOf(report)}</p>
  ${chart(ran, report)}
  <h2>What each scheme did</h2>
  <p>What buyers were told is set against the stock, and what the database held afterwards.</p>
  <div class="card scroll"><table class="results">
    <thead><tr><th>Scheme</th><th class="how">How</th>${COLUMNS.map(({ heading }) => html`<th class="figure">${heading}</th>`)}<th>Result</th></tr></thead>
    <tbody>${report.schemes.map(tableRow)}</tbody>
  </table></div>
  ${interleavings('How it goes wrong', 'Each order of events was forced on the worker processes, so it ends this way every time.', played(false))}
  ${interleavings('How it goes right', 'Forced in the same way, where the scheme holds.', played(true))}
</main>
</html>
`.text;
}
