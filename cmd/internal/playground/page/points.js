// The labelled points that a model in the Plane view can learn. A point is [x, y, class].

import { range } from "./dom.js";

// In the address, a point is its class and two digits in base 36 for each coordinate.
const unit = 100, origin = 500;

export const encode = ([x, y, label]) => label + [x, y].map(v => Math.round(v * unit + origin).toString(36).padStart(2, "0")).join("");

export const decode = text => (text.match(/[0-2][0-9a-z]{4}/g) ?? []).map(code =>
  [...[code.slice(1, 3), code.slice(3)].map(digits => (parseInt(digits, 36) - origin) / unit), +code[0]]);

// scatter returns the i-th offset of a sunflower, which fills a disc evenly and is the same every time.
export const scatter = (i, radius) => polar(radius * Math.sqrt(i * Math.SQRT2 % 1), i * Math.PI * (3 - Math.sqrt(5)));

const polar = (radius, angle) => [radius * Math.cos(angle), radius * Math.sin(angle)];

// along spreads points round a curve for each class, whose parameter s runs from 0 to 1.
const along = (classes, width, curve, n = 450) => range(n).map(i => {
  const label = i % classes, [x, y] = curve(i / n, label), [dx, dy] = scatter(Math.floor(i / classes), width);
  return encode([x + dx, y + dy, label]);
}).join("");

export const shapes = new Map([
  ["moons", { name: "Two moons", code: along(2, 0.3, (s, y) => polar(1.5, Math.PI * (s + y)).map((v, axis) => v + (y - 0.5) * [1.5, 0.7][axis])) }],
  ["spirals", { name: "Three spirals", code: along(3, 0.15, (s, y) => polar(0.3 + 2.1 * s, 3.6 * s + y * 2 * Math.PI / 3)) }],
  ["rings", { name: "Overlapping rings", code: along(3, 0.15, (s, y) => {
    const centre = polar(0.9, Math.PI / 2 + y * 2 * Math.PI / 3);
    return polar(1.3, 2 * Math.PI * s).map((v, axis) => v + centre[axis]);
  }) }],
]);
