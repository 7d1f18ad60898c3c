#include "markup.hpp"

namespace bann::report {

const std::string_view style_sheet = R"css(
:root { --ink: #1d2733; --soft: #5b6775; --line: #dfe4ea; --blue: #0b5c94; --tint: #eef5fa;
  --amber: #8a5300; --cream: #fff7e6; --red: #a8321c; color-scheme: light }
* { box-sizing: border-box }
body { margin: 0; background: #f5f7f9; color: var(--ink);
  font: 15px/1.55 system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif }
header { background: #10293d; color: #fff; padding: 30px 0 0 }
header > div, main, footer { max-width: 1168px; margin: auto; padding: 0 24px }
header p { margin: 0; color: #b4c7d6 }
.brand { font-size: 12px; letter-spacing: .14em; text-transform: uppercase }
h1 { margin: 2px 0 4px; font-size: 32px; line-height: 1.2; overflow-wrap: anywhere }
h1 .badge { font-size: 13px; vertical-align: middle }
nav { margin-top: 18px; display: flex; flex-wrap: wrap; gap: 0 26px }
nav a { color: #dce8f1; padding: 9px 0; font-size: 14px }
a { color: var(--blue); text-decoration: none }
a:hover { text-decoration: underline }
h2 { margin: 36px 0 12px; font-size: 21px }
h4, figcaption b { margin: 0 0 6px; font-size: 15px; font-weight: 600 }
.card, details { background: #fff; border: 1px solid var(--line); border-radius: 10px }
.card { padding: 22px 26px }
ul { margin: 0; padding: 0; list-style: none; overflow-wrap: anywhere }
.answers li { padding: 4px 0 }
.lead { margin: 0 0 6px; font-size: 21px; line-height: 1.35; font-weight: 600; overflow-wrap: anywhere }
.warnings { margin: 14px 0 }
.warnings li { margin: 6px 0; padding: 10px 14px; background: var(--cream); font-size: 14px;
  border-left: 4px solid #e69f00; border-radius: 0 6px 6px 0 }
.warnings small { display: block; color: var(--soft); font-size: 13px }
.notes { margin: 14px 0; color: var(--soft); font-size: 13.5px }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); gap: 10px;
  margin: 14px 0 }
.tiles div { display: flex; flex-direction: column; justify-content: space-between;
  background: var(--tint); border-radius: 8px; padding: 10px 14px }
.tiles dt { color: var(--soft); font-size: 12.5px }
.tiles dd { margin: 0; font-size: 21px; font-weight: 600 }
.flow { display: flex; flex-wrap: wrap; gap: 30px 24px; margin: 22px 0; align-items: flex-start }
.figures { display: grid; grid-template-columns: 1fr 1fr; grid-auto-flow: dense; gap: 30px 24px;
  margin: 22px 0 }
.card > :first-child { margin-top: 0 }
.card > :last-child { margin-bottom: 0 }
figure { display: flex; flex-direction: column; margin: 0; min-width: 0 }
figure.wide { grid-column: 1 / -1 }
figure svg { flex: none; max-width: 100%; height: auto; margin-top: auto }
figcaption { color: var(--soft); font-size: 13px; margin-bottom: 4px; overflow-wrap: anywhere }
figcaption b { display: block; margin: 0; color: var(--ink) }
.table { flex: 1 1 auto; min-width: 0; max-width: 100% }
.narrow { flex-grow: 0; min-width: min(100%, 340px) }
.scroll { overflow: auto; max-height: 470px }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 5px 9px; text-align: left; vertical-align: top }
th { position: sticky; top: 0; background: #fff; color: var(--soft); font-weight: 600;
  line-height: 1.25; vertical-align: bottom; box-shadow: inset 0 -1.5px var(--ink) }
td { white-space: nowrap; border-bottom: 1px solid var(--line) }
td small { display: block; color: var(--soft); font-size: 11.5px }
.n { text-align: right }
.long { white-space: normal; min-width: 300px }
.chosen { background: var(--tint) }
.yes { color: var(--blue) }
.no, .source, footer { color: var(--soft) }
.caption { margin: 16px 0 -8px; color: var(--soft); font-size: 13px }
.source { margin: 4px 0 0; font-size: 12px; overflow-wrap: anywhere }
details { margin: 8px 0 }
summary { padding: 11px 18px; cursor: pointer; overflow-wrap: anywhere }
summary .brief { float: right; color: var(--soft); font-size: 13px; line-height: 23px }
details[open] > summary { border-bottom: 1px solid var(--line) }
details > div, pre { margin: 0; padding: 14px 26px }
details details { margin-top: 18px }
pre { overflow: auto; font-size: 12.5px }
.badge { margin-left: 8px; padding: 2px 9px; border-radius: 99px; font-size: 12px; font-weight: 600;
  white-space: nowrap; background: #dcecf7; color: var(--blue) }
.badge.warning { background: #ffeec7; color: var(--amber) }
.badge.failed { background: #fbe2dc; color: var(--red) }
footer { padding: 28px 24px 40px; font-size: 13px }
@media (max-width: 700px) {
  header > div, main { padding: 0 12px }
  .card, details > div { padding: 14px }
  summary .brief { float: none; display: block }
  .figures { grid-template-columns: 1fr }
  figure.wide { overflow-x: auto }
  figure.wide svg { min-width: 880px }
  figure.wide figcaption { position: sticky; left: 0 }
}
@media print {
  body, header { background: none; color: var(--ink) }
  header p { color: var(--soft) }
  nav { display: none }
  .scroll { max-height: none }
  figure, tr { break-inside: avoid }
}
)css";

}  // namespace bann::report
