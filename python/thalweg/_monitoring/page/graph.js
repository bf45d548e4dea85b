// The plan as a graph. It is laid out once, and then only its figures change.

import { fill, html, svg, titled } from "./dom.js";
import { layOut } from "./layout.js";
import { percent, rate, short, size } from "./units.js";

const NODE = { width: 232, height: 98 };
const GAP = 18;
const LAYER_GAP = 36;
const LEAST_ZOOM = 0.6;

export class Graph {
  constructor(parent, onSelect) {
    this.parent = parent;
    this.onSelect = onSelect;
  }

  draw(state, selected) {
    const shape = JSON.stringify([this.parent.clientWidth, state.steps.map((step) => step.inputs)]);
    if (shape !== this.shape) this.build(state.steps);
    this.shape = shape;
    state.steps.forEach((step, number) => {
      const node = this.nodes[number];
      const isFlagged = state.findings.some((finding) => finding.step === number && finding.is_warning);
      node.className = `node ${toneOf(step)}${isFlagged ? " flagged" : ""}`;
      node.setAttribute("aria-pressed", number === selected);
      fill(node, ...contentOf(step));
    });
    for (const { line, from, to } of this.edges) {
      const step = state.steps[from];
      const flow = step.rate ? "flowing" : step.inserted ? "" : "empty";
      line.setAttribute("class", `edge ${flow} ${from === selected || to === selected ? "near" : ""}`);
    }
  }

  reveal(number) {
    this.nodes[number].scrollIntoView({ block: "center", inline: "center", behavior: "smooth" });
  }

  // Rows flow from left to right if all layers fit in that way, and otherwise down the page.
  build(steps) {
    const room = this.parent.clientWidth - 2 * GAP;
    const lengthOf = (count, thickness) => count * (thickness + LAYER_GAP) - LAYER_GAP;
    const sideways = layOut(steps, NODE.height, GAP);
    const isSideways = lengthOf(sideways.depthCount, NODE.width) * 0.85 <= room;
    const { slots, edges, extent, depthCount } = isSideways ? sideways : layOut(steps, NODE.width, GAP);
    const thickness = isSideways ? NODE.width : NODE.height;
    const oriented = (along, across) => (isSideways ? [along, across] : [across, along]);
    const startOf = (slot) => slot.depth * (thickness + LAYER_GAP);
    const [width, height] = oriented(lengthOf(depthCount, thickness), extent);

    this.nodes = slots.map((slot) => {
      const node = html("button");
      const [left, top] = oriented(startOf(slot), slot.across - slot.breadth / 2).map((place) => `${place}px`);
      Object.assign(node.style, { left, top, width: `${NODE.width}px`, height: `${NODE.height}px` });
      node.addEventListener("pointerdown", () => this.onSelect(slot.step)); // A click is lost if its target is redrawn.
      node.addEventListener("focus", () => this.onSelect(slot.step));
      return node;
    });
    this.edges = edges.map((path) => {
      const pieces = path.slice(1).map((slot, index) => {
        const [from, to, bend] = [path[index].across, slot.across, startOf(slot) - LAYER_GAP / 2];
        const start = `${index ? "L" : "M"}${oriented(startOf(slot) - LAYER_GAP, from)}`;
        return `${start}C${oriented(bend, from)} ${oriented(bend, to)} ${oriented(startOf(slot), to)}`;
      });
      return { line: svg("path", { d: pieces.join("") }), from: path[0].step, to: path.at(-1).step };
    });
    const canvas = html("div", "canvas", svg("svg", { width, height }, ...this.edges.map(({ line }) => line)), ...this.nodes);
    const zoom = Math.max(Math.min(room / width, 1), LEAST_ZOOM);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px`, zoom });
    this.parent.replaceChildren(canvas);
  }
}

export function toneOf(step) {
  return ["source", "sink", "udf"].includes(step.kind) ? step.kind : "inner";
}

function contentOf(step) {
  const meter = html("span", "meter", html("i"));
  meter.firstChild.style.width = `${(100 * step.share).toFixed(0)}%`;
  const isReading = step.progress !== null && step.progress < 1;
  const notes = [
    step.rejected > 0 && html("span", "bad", `${short(step.rejected)} rejected`),
    isReading && html("span", "", `${percent(step.progress)} read`),
    step.watermark && html("span", "", `watermark ${step.watermark.value ?? "not set"}`),
  ].filter(Boolean);
  return [
    html("span", "line", html("span", "kind", step.kind), html("b", "name", step.name), html("span", "muted place", step.place.short)),
    titled(html("code", "", step.place.code), step.place.code),
    html(
      "span",
      "line",
      html("span", "", html("b", "", short(step.inserted + step.retracted)), " rows"),
      html("span", "muted", rate(step.rate)),
      step.state_bytes > 0 && titled(html("span", "muted end", size(step.state_bytes)), "State"),
    ),
    html("span", "line notes", ...notes, titled(html("span", "end share", !notes.length && meter, percent(step.share)), "Share of the work")),
  ];
}
