// The plots of the whole run over time.

import { fill, html, svg } from "./dom.js";
import { duration, percent, rate, size } from "./units.js";

const CHARTS = [
  { title: "Throughput", format: rate, series: { read_per_second: "in", written_per_second: "out" } },
  { title: "Latency", format: duration, series: { commit_seconds: "per commit" } },
  { title: "Memory", format: size, series: { engine_bytes: "engine", process_bytes: "process" } },
  { title: "Load", format: percent, series: { busy_share: "of one core" } },
];
const LEAST_SECONDS = 10;
const WIDTH = 1000;
const HEIGHT = 100;

export function drawCharts(parent, state) {
  fill(parent, ...CHARTS.map((chart) => card(chart, state)));
}

function card({ title, format, series }, { history, pace }) {
  const keys = Object.keys(series);
  const points = history.length > 1 ? history : [{ ...pace, seconds: 0 }, pace];
  const end = points.at(-1).seconds;
  const span = Math.max(end - points[0].seconds, LEAST_SECONDS);
  const highest = Math.max(0, ...points.flatMap((point) => keys.map((key) => point[key] ?? 0)));
  const x = (point) => (WIDTH * (1 - (end - point.seconds) / span)).toFixed(1);
  const y = (value) => (HEIGHT * (1 - (0.94 * (value ?? 0)) / (highest || 1))).toFixed(1);
  const plots = keys.map((key, index) => {
    const line = points.map((point) => `${x(point)},${y(point[key])}`).join(" ");
    const area = `${x(points[0])},${HEIGHT} ${line} ${WIDTH},${HEIGHT}`;
    return svg("g", { class: `series-${index}` }, svg("polygon", { points: area }), svg("polyline", { points: line }));
  });
  const figures = keys.map((key, index) =>
    html("span", `series-${index}`, html("b", "", pace[key] === null ? "idle" : format(pace[key])), pace[key] !== null && series[key]),
  );
  return html(
    "div",
    "card chart",
    html("h2", "", title),
    html("p", "figures", ...figures),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": title }, ...plots.reverse()),
    html("p", "axis", html("span", "", `last ${duration(Math.round(span))}`), html("span", "", highest ? `peak ${format(highest)}` : "")),
  );
}
