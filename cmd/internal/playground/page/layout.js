// Lays out an expression's tape in layers, from the variables to the result.
//
// Only variables are used twice, so without them the graph is a tree. Each subtree gets a band of
// its own, and each use of a variable a thin lane in it that leads back to the first layer. Edges
// can then cross only between the first two layers, and none passes through a node.

const laneWidth = 0.3; // a node has 1

// layOut gives each node a layer and a place across it, and each edge the place of its lane.
export function layOut(nodes) {
  const isVariable = id => nodes[id].op === "Var", inputs = id => nodes[id].inputs ?? [];
  const heights = [], widths = [];
  nodes.forEach((_, id) => {
    heights[id] = Math.max(-1, ...inputs(id).map(input => heights[input])) + 1;
    widths[id] = isVariable(id) ? laneWidth : Math.max(1, sum(inputs(id).map(input => widths[input])));
  });

  const spots = [], edges = [], root = nodes.length - 1;
  function visit(id, layer, start) {
    const middle = start + widths[id] / 2;
    if (isVariable(id)) return middle;
    let next = middle - sum(inputs(id).map(input => widths[input])) / 2;
    const lanes = inputs(id).map((input, position) => {
      const lane = visit(input, layer - 1, next);
      next += widths[input];
      edges.push({ from: input, to: id, position, lane });
      return lane;
    });
    const place = lanes.length ? sum(lanes) / lanes.length : middle;
    spots[id] = { layer, place: Math.min(Math.max(place, start + 0.5), start + widths[id] - 0.5) };
    return spots[id].place;
  }
  visit(root, heights[root], 0);

  nodes.forEach((_, id) => {
    const lanes = edges.filter(edge => edge.from === id).map(edge => edge.lane);
    if (isVariable(id)) spots[id] = { layer: 0, place: sum(lanes) / Math.max(lanes.length, 1) };
  });
  spread(spots.filter(spot => spot.layer === 0));

  const places = [...spots.map(spot => spot.place), ...edges.map(edge => edge.lane)], first = Math.min(...places);
  for (const spot of spots) spot.place -= first;
  for (const edge of edges) edge.lane -= first;
  return { spots, edges, layers: heights[root] + 1, breadth: Math.max(...places) - first + 1 };
}

// spread moves spots until they are 1 apart, and keeps their order and their mean.
function spread(spots) {
  const total = () => sum(spots.map(spot => spot.place)), before = total();
  spots.sort((a, b) => a.place - b.place);
  spots.forEach((spot, i) => spot.place = Math.max(spot.place, (spots[i - 1]?.place ?? -Infinity) + 1));
  const shift = (before - total()) / spots.length;
  for (const spot of spots) spot.place += shift;
}

const sum = numbers => numbers.reduce((a, b) => a + b, 0);
