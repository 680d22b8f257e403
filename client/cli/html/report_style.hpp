#pragma once

namespace gridtune::cli {

/// The heat map's shades are one hue, in which faster is stronger, so they read without colour too.
inline constexpr const char* report_style = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1b2027; --dim: #5b6572; --rule: #dfe3e8;
  --panel: #f4f6f8; --accent: #0b6e75; --bad: #b3261e;
  --h0: #06484f; --h1: #0b6e75; --h2: #27949a; --h3: #5bb5b6; --h4: #8fd0cc; --h5: #b9e2dc;
  --h6: #e6dfc4; --h7: #f3d9b1; }
@media (prefers-color-scheme: dark) { :root { --page: #12161b; --ink: #e6e9ed; --dim: #9aa4b1;
  --rule: #2c343e; --panel: #1a2027; --accent: #5fd4cf; --bad: #ff8a80;
  --h0: #b4f5ec; --h1: #6fd8d0; --h2: #3fb0ae; --h3: #2a8a8e; --h4: #216a71; --h5: #1e4f58;
  --h6: #45432f; --h7: #57401f; } }
body { margin: 0 auto; padding: 24px; max-width: 1160px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; } h2 { margin: 48px 0 0; } h3, h4 { margin: 20px 0 6px; font-size: 15px; }
a { color: var(--accent); } code { font-size: 13px; }
.dim, .legend, caption, th { color: var(--dim); } .dim { margin: 4px 0 12px; }
.replayed { padding: 8px 12px; border-left: 4px solid var(--bad); background: var(--panel); }
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin: 20px 0; }
.tiles p { flex: 1 0 140px; margin: 0; padding: 12px 16px; background: var(--panel);
  border-radius: 8px; color: var(--dim); }
.tiles b { display: block; font-size: 26px; color: var(--ink); }
.figures { width: 100%; border-collapse: collapse; }
.figures th, .figures td { padding: 5px 8px; border-bottom: 1px solid var(--rule); text-align: right; }
.figures .text, .figures :first-child { text-align: left; }
th { font-weight: 500; }
summary, .heading, .row { display: grid;
  grid-template-columns: 16px 1.6fr 4.9fr 1.4fr 1.4fr 1.6fr 1fr 1fr 4fr 2.6fr; gap: 8px; padding: 5px 0; }
summary { cursor: pointer; } summary:hover { background: var(--panel); }
summary::before { content: "▸"; color: var(--dim); } [open] > summary::before { content: "▾"; }
.heading { color: var(--dim); } .heading::before, .row::before { content: ""; }
.more { grid-template-columns: 16px 1fr; }
.far { content-visibility: auto; contain-intrinsic-height: auto 1000px; }
details, .row { border-top: 1px solid var(--rule); } details > div { padding: 0 24px 12px; overflow-x: auto; }
.heat { border-spacing: 1px; font-size: 11px; line-height: 14px; white-space: nowrap; }
.heat th { padding: 0 6px; text-align: right; } .heat tr:first-child th { text-align: center; }
:where(.heat td, .legend i) { min-width: 34px; padding: 0; background: var(--panel);
  text-align: center; font-weight: 700; }
.heat .none { background: none; } .heat .failed { color: var(--bad); }
.legend { font-size: 12px; }
.legend i { display: inline-block; min-width: 14px; height: 10px; margin: 0 3px 0 6px; }
.h0 { background: var(--h0); color: var(--page); }
.h1 { background: var(--h1); color: var(--page); }
.h2 { background: var(--h2); color: var(--page); }
.h3 { background: var(--h3); }
.h4 { background: var(--h4); }
.h5 { background: var(--h5); }
.h6 { background: var(--h6); }
.h7 { background: var(--h7); }
svg { width: 100%; } svg text { fill: var(--dim); font-size: 12px; }
svg .rule { stroke: var(--rule); } svg .base { stroke: var(--dim); }
svg polyline { fill: none; stroke: var(--accent); stroke-width: 2; } svg circle { fill: var(--accent); }
)css";

}  // namespace gridtune::cli
