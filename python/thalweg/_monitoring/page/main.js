// Asks the run for its state every second, and draws it.

import { drawCharts } from "./charts.js";
import { fill, html } from "./dom.js";
import { Graph } from "./graph.js";
import { drawDetails, drawRejections, drawSinks } from "./tables.js";
import { duration, whole } from "./units.js";

const POLL_MS = 1000;

const part = (id) => document.getElementById(id);
const graph = new Graph(part("graph"), select);
let state = null;
let selected = null;
let isPaused = false;

function select(number) {
  selected = number;
  draw();
}

function showStatus(status) {
  part("status").textContent = status;
  part("status").className = `pill ${status}`;
}

function findingOf({ step, is_warning, text }) {
  const finding = html("button", is_warning ? "finding warning" : "finding", text);
  finding.dataset.step = step;
  return finding;
}

function draw() {
  if (!state) return;
  const { steps, findings, pace } = state;
  const busiest = steps.reduce((best, step, number) => (step.share > steps[best].share ? number : best), 0);
  if (!steps[selected]) selected = findings[0]?.step ?? busiest;
  document.title = `${state.program} · Thalweg`;
  part("program").textContent = state.program;
  part("uptime").textContent = `${duration(pace.seconds < 1 ? pace.seconds : Math.round(pace.seconds))} · ${whole(state.commits)} ${state.commits === 1 ? "commit" : "commits"}`;
  part("step-count").textContent = `${steps.length} steps`;
  fill(part("findings"), ...findings.map(findingOf));
  drawCharts(part("charts"), state);
  if (steps.length) {
    graph.draw(state, selected);
    drawDetails(part("details"), steps[selected]);
  }
  drawSinks(part("sinks"), steps);
  drawRejections(part("rejections"), state);
}

async function refresh() {
  try {
    state = await (await fetch("api/state")).json();
  } catch {
    showStatus("disconnected");
    return;
  }
  showStatus(state.status);
  draw();
}

async function keepCurrent() {
  for (;;) {
    if (!state || !(isPaused || document.hidden)) await refresh();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function useTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
}

part("findings").addEventListener("click", ({ target }) => {
  if (!target.dataset.step) return;
  select(Number(target.dataset.step));
  graph.reveal(selected);
});
part("pause").addEventListener("click", ({ target }) => {
  isPaused = !isPaused;
  target.textContent = isPaused ? "Resume" : "Pause";
});
part("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = (localStorage.theme ?? system) === "dark" ? "light" : "dark";
  useTheme(localStorage.theme);
});
addEventListener("resize", draw);
useTheme(localStorage.theme);
keepCurrent();
