// The parts of the page that are lists: a step's details, sinks' changes, and rejected rows.

import { fill, html, titled } from "./dom.js";
import { toneOf } from "./graph.js";
import { duration, percent, rate, size, whole } from "./units.js";

const SHOWN_CHANGES = 8;
const EARLIEST_CLOCK = 1e12; // Smaller times are those of debug tables.

function heading(step, ...more) {
  return html("h2", toneOf(step), html("span", "kind", step.kind), html("span", "name", step.name), ...more);
}

function table(headings, rows) {
  const head = html("thead", "", html("tr", "", ...headings.map((text) => html("th", "", text))));
  return html("table", "", head, html("tbody", "", ...rows));
}

export function drawDetails(parent, step) {
  const mark = step.watermark;
  const facts = {
    "Rows in": step.inputs.length > 0 && whole(step.rows_in),
    Inserted: whole(step.inserted),
    Retracted: whole(step.retracted),
    Rejected: step.rejected > 0 && whole(step.rejected),
    Unmatched: step.unmatched && `${whole(step.unmatched[0])} left, ${whole(step.unmatched[1])} right`,
    Rate: rate(step.rate),
    Work: `${duration(step.busy_ns / 1e9)}, ${percent(step.share)} of all`,
    Watermark: mark && `${mark.column} = ${mark.value ?? "not set"}`,
    "Last moved": mark && `${duration(mark.age_ms / 1000)} ago`,
    "Waits for": mark && mark.awaited,
    State: step.state_bytes ? `${size(step.state_bytes)}, ${step.state}` : step.state,
    Changes: step.changes,
    Columns: step.columns.join(", "),
    Operators: step.operators.join(", "),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  fill(
    parent,
    heading(step, titled(html("span", "muted end", step.place.short), step.place.origin)),
    step.place.code && html("pre", "", step.place.code),
    html("dl", "", ...known.flatMap(([term, value]) => [html("dt", "", term), html("dd", "", value)])),
  );
}

export function drawSinks(parent, steps) {
  const sinks = steps.filter((step) => step.kind === "sink" && (step.latest.length || !step.inserted));
  sinks.sort((one, other) => !one.inserted - !other.inserted);
  if (parent.children.length !== sinks.length) {
    parent.replaceChildren(...sinks.map(() => html("div", "card", html("div"), html("div", "scroll"))));
  }
  sinks.forEach((step, index) => {
    const [top, body] = parent.children[index].children;
    const totals = html("span", "end totals", html("span", "good", `+${whole(step.inserted)}`), html("span", "bad", `−${whole(step.retracted)}`));
    fill(top, heading(step, titled(html("code", "", step.place.code || step.place.short), step.place.origin), totals));
    fill(body, step.latest.length ? changesOf(step) : html("p", "muted", "No rows yet."));
  });
}

function changesOf({ latest }) {
  const intact = latest.find(({ cells }) => Array.isArray(cells));
  const names = intact ? intact.cells.map(([name]) => name) : ["row"];
  const rows = latest.slice(-SHOWN_CHANGES).toReversed().map(({ time, diff, cells }) => {
    const texts = Array.isArray(cells) ? cells.map(([, text]) => text) : [cells];
    const values = texts.map((text) => titled(html("td", "", text), text));
    if (!Array.isArray(cells)) values[0].colSpan = names.length;
    const sign = (diff > 0 ? "+" : "−") + (Math.abs(diff) > 1 ? Math.abs(diff) : "");
    const when = time < EARLIEST_CLOCK ? String(time) : new Date(time).toLocaleTimeString("en-GB");
    return html("tr", diff > 0 ? "insertion" : "retraction", html("td", "sign", sign), ...values, html("td", "muted time", when));
  });
  return table(["", ...names, "time"], rows);
}

export function drawRejections(parent, { rejections, steps }) {
  const total = steps.reduce((sum, step) => sum + step.rejected, 0);
  const rows = rejections.toReversed().map(({ reason, message, place }) =>
    html("tr", "", html("td", "", html("span", "pill failed", reason)), html("td", "muted", place), html("td", "message", message)),
  );
  fill(
    parent,
    html("h2", "", "Rejected rows", html("span", "muted", total ? whole(total) : "none")),
    rows.length > 0 && table(["reason", "at", "latest first"], rows),
  );
}
