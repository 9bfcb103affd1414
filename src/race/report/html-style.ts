export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f6f3; --card: #fff; --line: #e4e4de; --ink: #1c2024; --soft: #5f666e;
  --right: #0b7a66; --wrong: #c23a2b; --caution: #946200; --plain: #6b727b;
  --A: #2f62c9; --B: #8747b8; --C: #a85d00;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #14171a; --card: #1c2024; --line: #30363c; --ink: #e8eaec; --soft: #9ba3ac;
    --right: #45c4a8; --wrong: #f58475; --caution: #e3b34d; --plain: #8d959f;
    --A: #82aaff; --B: #c792ea; --C: #f0b060;
  }
}
.right { --tone: var(--right) } .wrong { --tone: var(--wrong) }
.caution { --tone: var(--caution) } .plain { --tone: var(--plain) }
.A { --tone: var(--A) } .B { --tone: var(--B) } .C { --tone: var(--C) }
.tag, .step, .ending { background: color-mix(in srgb, var(--tone) 10%, var(--card)) }

* { box-sizing: border-box; print-color-adjust: exact }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
main { max-width: 1120px; margin: auto; padding: 56px 24px 72px }
h1 { margin: 4px 0 8px; font-size: clamp(26px, 4vw, 38px); line-height: 1.15; letter-spacing: -.02em }
h2 { margin: 52px 0 4px; font-size: 22px; letter-spacing: -.01em }
main > p { max-width: 760px; margin: 0 0 16px; color: var(--soft); overflow-wrap: anywhere }
main > .brand { margin: 0; color: var(--right); font: 700 14px var(--mono) }
code, .state { font: 12px/1.45 var(--mono) }
.phrase { display: inline-block; white-space: pre-wrap }
small { display: block; color: var(--soft); font-size: 12.5px; font-weight: 400 }
table { width: 100%; border-collapse: collapse; text-align: left }
.card { margin: 0; padding: 20px 24px; border: 1px solid var(--line); border-radius: 12px; background: var(--card) }
.scroll { overflow-x: auto }
.tag { padding: 3px 10px; border-radius: 99px; color: var(--tone); font-size: 12.5px; font-weight: 600; white-space: nowrap }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(240px, 1fr)); gap: 16px; margin-top: 32px }
.tiles .card { color: var(--soft) }
.tiles b { display: block; color: var(--ink); font-size: 32px; letter-spacing: -.02em }

figure h3, .results thead th { color: var(--soft); font-size: 11.5px; letter-spacing: .06em; text-transform: uppercase }
figure h3 { margin: 22px 0 6px }
figure h3:first-child { margin-top: 0 }
.bar { display: grid; grid-template-columns: 160px 1fr; align-items: center; padding: 3px 0 }
.bar span, .results tbody th { font: 600 13px var(--mono); white-space: nowrap }
.bar div { display: flex; align-items: center; gap: 8px; font-size: 13.5px; white-space: nowrap }
.bar i { flex: none; width: calc((100% - 60px) * var(--share)); min-width: 2px; height: 20px; border-radius: 0 4px 4px 0; background: var(--tone) }
.bar.wrong i { background: repeating-linear-gradient(135deg, var(--tone) 0 6px, color-mix(in srgb, var(--tone) 65%, var(--card)) 6px 9px) }
.bar.plain i { opacity: .55 }
.bar em { overflow: hidden; color: var(--tone); font-style: normal; text-overflow: ellipsis }
.bar, .bar div { min-width: 0 }

.results th, .results td { padding: 9px 10px; white-space: nowrap }
.results tr > :first-child { padding-left: 0 }
.results tr > :last-child { padding: 0 0 0 20px }
.results tbody tr { border-top: 1px solid var(--line) }
.figure { font-variant-numeric: tabular-nums; text-align: right }
.how, .nil { color: var(--soft) }
.results td.how { font-size: 13.5px; white-space: normal }
.fault { color: var(--wrong); font-weight: 700 }

.plays { display: flex; flex-wrap: wrap; gap: 16px }
article { display: flex; flex: 1 1 460px; flex-direction: column; gap: 14px; min-width: 0; break-inside: avoid }
article.wide { flex-basis: 100% }
article header { display: flex; align-items: start; justify-content: space-between; gap: 12px }
article h3 { margin: 0; font-size: 15px; font-weight: 400; color: var(--soft) }
article h3 code { display: block; color: var(--ink); font-size: 15px; font-weight: 700 }
.lanes { min-width: 420px; table-layout: fixed; font-size: 13.5px }
.wide .lanes { min-width: 760px }
.lanes td, .lanes th { padding: 3px; vertical-align: top }
.lanes thead th { padding-bottom: 8px; border-bottom: 1px solid var(--line); font-weight: 600 }
.lanes tbody tr:first-child > * { padding-top: 10px }
.lanes tr > :first-child { width: 20px; padding-left: 0; color: var(--soft); font-weight: 400; vertical-align: middle }
.lanes tr > :last-child { padding-left: 14px; border-left: 1px solid var(--line) }
article:not(.wide) .lanes tr > :last-child { width: 80px }
.lanes td.state { font-weight: 700; vertical-align: middle }
.state, .step { overflow-wrap: anywhere }
.actor { color: var(--tone) }
.step { padding: 5px 4px 5px 9px; border-left: 3px solid var(--tone); border-radius: 0 6px 6px 0 }
.ending { margin: auto 0 0; padding: 9px 14px; border-radius: 8px; color: var(--tone); font-size: 14px; font-weight: 600 }

@media (max-width: 600px) {
  main { padding: 32px 14px }
  .card { padding: 16px }
  .bar { grid-template-columns: 1fr }
  .how { display: none }
}
`;
