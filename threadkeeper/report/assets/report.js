"use strict";
const root = document.documentElement;
const graph = document.querySelector("#graph");
const nodes = [...document.querySelectorAll(".node")];
const nodesById = Map.groupBy(nodes, (node) => node.dataset.id);
const edges = nodes.flatMap((parent) =>
  parent.dataset.children.split(" ").flatMap((id) => (nodesById.get(id) ?? []).map((child) => ({ parent, child }))),
);

function collectReachable(start, from, to) {
  const reachable = new Set([start]);
  for (const node of reachable) {
    for (const edge of edges) if (edge[from] === node) reachable.add(edge[to]);
  }
  return reachable;
}

function drawEdges() {
  const origin = graph.getBoundingClientRect();
  const curves = edges.filter(({ parent, child }) => !parent.hidden && !child.hidden).map(({ parent, child }) => {
    const [start, end] = [parent.getBoundingClientRect(), child.getBoundingClientRect()];
    const [startX, endX] = [start.right - origin.left, end.left - origin.left];
    const [startY, endY] = [start, end].map((box) => box.top + box.height / 2 - origin.top);
    const middleX = (startX + endX) / 2;
    return `M${startX} ${startY}C${middleX} ${startY} ${middleX} ${endY} ${endX} ${endY}`;
  });
  const canvas = graph.querySelector("svg");
  const path = document.createElementNS(canvas.namespaceURI, "path");
  path.setAttribute("d", curves.join(""));
  canvas.replaceChildren(path);
}

function toggleSelection(selected) {
  const isCleared = selected.ariaPressed === "true";
  const related = collectReachable(selected, "parent", "child").union(collectReachable(selected, "child", "parent"));
  for (const node of nodes) {
    node.hidden = !isCleared && !related.has(node);
    node.ariaPressed = String(!isCleared && node === selected);
  }
  drawEdges();
  selected.scrollIntoView({ block: "nearest" });
}

async function copyCommand(button) {
  const code = button.previousElementSibling;
  // The selection lets the user copy by hand where the browser denies the clipboard.
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent).then(() => button.classList.add("done"), () => {});
}

document.querySelector("#language").onclick = () => (root.lang = root.lang === "en" ? "zh" : "en");
document.querySelector("#theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
};
for (const button of document.querySelectorAll(".copy")) button.onclick = () => copyCommand(button);
for (const node of nodes) node.onclick = () => toggleSelection(node);
if (graph) new ResizeObserver(drawEdges).observe(graph);
