'use strict';
// Names come from the user's code, so they only ever reach the page as text nodes and attribute values.
const data = JSON.parse(document.getElementById('data').textContent);
const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const show = (id, ...children) => { byId(id).replaceChildren(); fill(byId(id), {}, children); };

const short = name => name.replace(/[\p{L}\p{N}_]+::(?!<)/gu, '');
const count = number => number.toLocaleString('en');
const time = us => us >= 1e6 ? `${(us / 1e6).toFixed(2)} s` : us >= 1e3 ? `${(us / 1e3).toFixed(2)} ms` : `${us.toFixed(1)} µs`;
const bytes = n => n >= 2 ** 20 ? `${(n / 2 ** 20).toFixed(1)} MiB` : n >= 1024 ? `${(n / 1024).toFixed(1)} KiB` : `${n} B`;
const clip = (text, width) => {
  const room = Math.floor(width / 7);
  return text.length <= room ? text : room < 4 ? '' : `${text.slice(0, room - 1)}…`;
};
const joined = items => items.map((item, index) => [index ? ', ' : '', item]);
const code = name => html('code', { title: name }, short(name));
/** A sentence in which `this` is code. */
const prose = text => text.split('`').map((part, index) => index % 2 ? code(part) : part);

const nodes = data.nodes;
data.criticalPath.slice(1).forEach((index, step) => {
  const from = data.criticalPath[step], { edges } = nodes[index];
  if (!edges.some(edge => edge.from === from)) edges.push({ from, label: 'every job', reasons: ['playing commands waits for every job'] });
});
nodes.forEach((node, index) => Object.assign(node, { index, label: short(node.name), dependents: [] }));
for (const node of nodes) {
  if (nodes.some(other => other.name !== node.name && short(other.name) === node.label)) {
    node.label = node.name.replace(/^(?:[^:<]+::)*([^:<]+::)/, '$1');
  }
  const previous = nodes[node.index - 1];
  node.job = node.jobName === null ? null : (previous.job ?? -1) + 1;
  if (node.job !== null) node.label += `: ${short(node.jobName)}`;
  for (const edge of node.edges) nodes[edge.from].dependents.push({ node, edge });
  node.isStop = ['WholeWorld', 'Playback', 'Condition'].includes(node.kind);
  node.step = data.criticalPath.indexOf(node.index);
}

let selected = null;
const selectionListeners = [];
function select(node) {
  selected = node === selected ? null : node;
  selectionListeners.forEach(listener => listener());
}
const nodeNamed = (name, step = null) => nodes.find(node => node.name === name && node.job === step) ?? nodes.find(node => node.name === name);
const link = node => html('button', { title: node.name, onclick: () => select(node) }, node.label);
const systemLink = name => nodeNamed(name) ? link(nodeNamed(name)) : code(name);
