
// The graph, in layers from top to bottom. A layer that is too wide for the page takes several rows.
const NODE = { width: 170, height: 36, gap: 12, rowGap: 10, layerGap: 34 };

/** Marks the edges that a longer chain implies. */
function markImplied() {
  for (const node of nodes) {
    const indirect = node.edges.reduce((all, edge) => all | nodes[edge.from].ancestors, 0n);
    node.ancestors = indirect;
    for (const edge of node.edges) {
      edge.implied = Boolean(indirect >> BigInt(edge.from) & 1n);
      node.ancestors |= 1n << BigInt(edge.from);
    }
  }
}

/** Gives each node an `x` and a `y`, and returns the height. */
function layOut(width) {
  const layers = [];
  for (const node of nodes) {
    node.layer = node.edges.reduce((layer, edge) => Math.max(layer, nodes[edge.from].layer + 1), 0);
    (layers[node.layer] ??= []).push(node);
  }
  const fitting = width / Math.max(...layers.map(layer => layer.length)) - NODE.gap - 1;
  const needed = Math.max(80, ...nodes.map(node => node.label.length * 7 + 14));
  NODE.width = Math.min(needed, fitting >= 110 ? fitting : 170);
  const pitch = NODE.width + NODE.gap, perRow = Math.max(1, Math.floor(width / pitch));
  let y = 2;
  for (const layer of layers) {
    for (const node of layer) {
      const above = node.edges.filter(edge => !edge.implied).map(edge => nodes[edge.from].x);
      node.wish = above.length ? above.reduce((sum, x) => sum + x) / above.length : null;
    }
    layer.sort((a, b) => a.wish - b.wish);
    const rows = Math.ceil(layer.length / perRow);
    for (let row = 0; row < rows; row++) {
      const members = layer.filter((_, place) => place % rows === row);
      let free = members[0].wish === null ? (width - members.length * pitch + NODE.gap) / 2 : 2;
      members.forEach((node, place) => {
        node.x = Math.min(Math.max(free, node.wish ?? free), width - (members.length - place) * pitch + NODE.gap - 2);
        node.y = y;
        free = node.x + pitch;
      });
      y += NODE.height + NODE.rowGap;
    }
    y += NODE.layerGap - NODE.rowGap;
  }
  return Math.max(0, y - NODE.layerGap + 2);
}

function drawEdge(from, to, style) {
  const [x1, y1, x2, y2] = [from.x + NODE.width / 2, from.y + NODE.height, to.x + NODE.width / 2, to.y];
  // An arrow that would run straight through the nodes between bends around them.
  const isBlocked = Math.abs(x1 - x2) < NODE.width / 2 && nodes.some(node => node.y > from.y && node.y < to.y && Math.abs(node.x - to.x) < NODE.width / 2);
  const bend = isBlocked ? NODE.width * (x1 > NODE.width ? -.9 : .9) : 0, reach = isBlocked ? 14 : (y2 - y1) / 2;
  return svg('path', { class: `edge ${style}`, d: `M${x1} ${y1}C${x1 + bend} ${y1 + reach} ${x2 + bend} ${y2 - reach} ${x2} ${y2}` });
}

function isFound(node) {
  const wanted = byId('search').value.trim().toLowerCase();
  return [node.name, ...node.reads, ...node.writes].some(name => name.toLowerCase().includes(wanted));
}

function drawGraph() {
  const width = Math.max(byId('graph').offsetWidth - 18, NODE.width + NODE.gap), height = layOut(width);
  const [plain, chosen, labels, near] = [[], [], [], new Set([selected])];
  for (const node of nodes) {
    for (const edge of node.edges) {
      const from = nodes[edge.from], isCritical = from.step >= 0 && node.step === from.step + 1;
      if (node === selected || (from === selected && !edge.implied)) {
        near.add(node).add(from);
        chosen.push(drawEdge(from, node, 'chosen'));
        const at = node === selected ? { x: from.x, y: from.y + NODE.height + 11 } : { x: node.x, y: node.y - 8 };
        labels.push(svg('text', { class: 'label', x: at.x + NODE.width / 2, y: at.y, 'text-anchor': 'middle' }, clip(edge.label, NODE.width + 20)));
      } else if (isCritical || !edge.implied) {
        plain.push(drawEdge(from, node, `${isCritical ? 'critical' : ''} ${selected ? 'dim' : ''}`));
      }
    }
  }
  const boxes = nodes.map(node => {
    const styles = { stop: node.isStop, critical: node.step >= 0, selected: node === selected };
    const isDim = !isFound(node) || (selected && !near.has(node));
    const box = svg('g', { class: `node ${Object.keys(styles).filter(style => styles[style]).join(' ')}`, transform: `translate(${node.x} ${node.y})`, onclick: () => select(node) },
      svg('title', {}, node.name),
      svg('path', { d: `M2 2h${NODE.width - 4}v${NODE.height - 4}H2z`, fill: '#fff' }),
      svg('g', { class: isDim ? 'dim' : '' },
        svg('rect', { width: NODE.width, height: NODE.height, rx: 6 }),
        svg('text', { x: 8, y: node.time ? 15 : 22 }, clip(node.label, NODE.width - 10)),
        node.time > 0 && svg('text', { class: 'faint', x: 8, y: 29 }, time(node.time))));
    return node.box = box;
  });
  const arrow = svg('marker', { id: 'arrow', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: 'userSpaceOnUse', orient: 'auto' },
    svg('path', { d: 'M0 0L8 4L0 8z', fill: '#6b778c' }));
  const scrolled = byId('graph').scrollTop;
  show('graph', nodes.length ? svg('svg', { width, height }, arrow, plain, chosen, boxes, labels) : html('p', { class: 'note' }, 'The schedule has no systems.'));
  byId('graph').scrollTop = scrolled;
}

function scrollGraphTo(node) {
  const view = byId('graph');
  if (node && (node.y < view.scrollTop || node.y + NODE.height > view.scrollTop + view.clientHeight)) {
    view.scrollTop = node.y - view.clientHeight / 2;
  }
}

markImplied();
selectionListeners.push(() => { drawGraph(); scrollGraphTo(selected); });
byId('search').addEventListener('input', () => { selected = null; select(null); scrollGraphTo(nodes.find(isFound)); });
