// Draws a tape as SVG, and marks the state of the backward pass on it.

import { svg } from "./dom.js";
import { layOut } from "./layout.js";

const box = { width: 106, height: 56 };
const leastScale = 0.75; // below it the graph scrolls, and stays legible
const longestName = 14;

// The graph runs rightwards where that fits, and otherwise downwards.
const rightwards = { layer: box.width + 34, place: box.height + 12, depth: box.width, ports: 12, xy: (along, across) => [along, across] };
const downwards = { layer: box.height + 30, place: box.width + 8, depth: box.height, ports: 24, xy: (along, across) => [across, along] };

export class Graph {
  #canvas; #nodes; #edges;

  constructor(canvas, nodes) {
    const { spots, edges, layers, breadth } = layOut(nodes), room = canvas.parentElement.clientWidth;
    const way = layers * rightwards.layer * leastScale <= room ? rightwards : downwards;
    const at = (layer, place, along = 0, across = 0) => way.xy((layer + 0.5) * way.layer + along, (place + 0.5) * way.place + across);
    const [width, height] = at(layers - 0.5, breadth - 0.5);
    const scale = Math.min(Math.max(Math.min(room / width, canvas.parentElement.clientHeight / height), leastScale), 1.15);

    const bend = (layer, from, to, port = 0) =>
      `C${at(layer + 0.5, from)} ${at(layer + 0.5, to, 0, port)} ${at(layer + 1, to, -way.depth / 2, port)}`;
    this.#edges = edges.map(edge => {
      const from = spots[edge.from], to = spots[edge.to], port = (edge.position - (nodes[edge.to].inputs.length - 1) / 2) * way.ports;
      let d = `M${at(from.layer, from.place, way.depth / 2)}`, place = from.place;
      if (to.layer > from.layer + 1) {
        d += `${bend(from.layer, place, edge.lane)}L${at(to.layer - 1, edge.lane, way.depth / 2)}`;
        place = edge.lane;
      }
      d += bend(to.layer - 1, place, to.place, port);
      return { ...edge, element: svg("path", { d, class: nodes[edge.from].tracked && nodes[edge.to].tracked ? "edge" : "edge untracked" }) };
    });
    this.#nodes = nodes.map((node, id) => drawNode(node, at(spots[id].layer, spots[id].place)));

    this.#canvas = canvas;
    canvas.setAttribute("viewBox", `0 0 ${width} ${height}`);
    canvas.setAttribute("width", Math.floor(width * scale));
    canvas.setAttribute("height", Math.floor(height * scale));
    canvas.replaceChildren(...this.#edges.map(edge => edge.element), ...this.#nodes);
  }

  // mark shows the gradients so far, the steps that are done, and the one at work, if any.
  mark(gradients, done, current) {
    const gave = (step, edge) => step?.node === edge.to && step.shares.some(share => share.position === edge.position);
    for (const edge of this.#edges) {
      edge.element.classList.toggle("used", done.some(step => gave(step, edge)));
      edge.element.classList.toggle("current", gave(current, edge));
    }
    this.#nodes.forEach((element, id) => {
      element.querySelector(".gradient").textContent = gradients.has(id) ? `∇ ${gradients.get(id)}` : "";
      element.classList.toggle("current", id === current?.node);
      element.classList.toggle("receiving", this.#edges.some(edge => edge.from === id && gave(current, edge)));
    });
    if (current) this.#reveal(this.#nodes[current.node]);
  }

  // reveal scrolls the graph's frame, and not the page, to centre a node.
  #reveal(element) {
    const frame = this.#canvas.parentElement, inner = element.getBoundingClientRect(), outer = frame.getBoundingClientRect();
    frame.scrollTo(frame.scrollLeft + (inner.left + inner.right - outer.left - outer.right) / 2,
      frame.scrollTop + (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
  }
}

function drawNode({ op, name, source, value, tracked }, centre) {
  const letters = [...(op === "Var" ? name : op !== "Const" ? `${name} ${op}` : Number.isNaN(+source) ? name : op)];
  const label = letters.length > longestName ? `${letters.slice(0, longestName - 1).join("")}…` : letters.join("");
  const kind = op === "Var" ? "variable" : tracked ? "" : "untracked", top = tracked ? -12 : -4;
  return svg("g", { class: `node ${kind}`, transform: `translate(${centre})` },
    svg("title", {}, source),
    svg("rect", { x: -box.width / 2, y: -box.height / 2, ...box, rx: 9 }),
    svg("text", { class: "name", y: top }, label),
    svg("text", { y: top + 16 }, value),
    svg("text", { class: "gradient", y: top + 32 }));
}
