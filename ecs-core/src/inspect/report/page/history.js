
// One entity's values over time, and who wrote each.
const MOST_CURVES = 6;
const numbersIn = text => (text?.match(/(?<![\w.])-?(?:\d+(?:\.\d+)?(?:e-?\d+)?|NaN|inf)(?![\w.])/g) ?? []).slice(0, MOST_CURVES).map(Number);

/** A curve for each of the first numbers in a value's text, each to its own scale. */
function curves(changes, [first, last]) {
  const width = 190, height = 44, rows = changes.map(change => numbersIn(change.value));
  const x = frame => (width * ((frame ?? first - 1) - first + 1) / (last - first + 1)).toFixed(1);
  return Array.from({ length: rows.reduce((most, row) => Math.max(most, row.length), 0) }, (_, place) => {
    const finite = rows.map(row => row[place]).filter(Number.isFinite);
    const low = finite.reduce((a, b) => Math.min(a, b), Infinity), high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
    if (!(low < high)) return null;
    const y = value => (height - 2 - (height - 4) * (value - low) / (high - low)).toFixed(1);
    const path = changes.map(({ frame }, index) => {
      const [before, now] = [rows[index - 1]?.[place], rows[index][place]].map(Number.isFinite);
      return (before ? `H${x(frame)}` : '') + (now ? (before ? 'V' : `M${x(frame)} `) + y(rows[index][place]) : '');
    });
    const end = Number.isFinite(rows.at(-1)[place]) ? `H${width}` : '';
    return html('figure', {}, svg('svg', { width, height }, svg('path', { d: path.join('') + end })),
      html('figcaption', { class: 'note' }, `number ${place + 1}: ${+low.toPrecision(4)} to ${+high.toPrecision(4)}`));
  });
}

function historyOf(component, changes, frames) {
  const made = changes.filter(change => change.frame !== null), list = html('div', { class: 'changes' });
  const row = ({ frame, by, value }) => [frame ?? 'before', by && prose(by), value === null ? (component ? 'removed' : 'despawned') : html('code', {}, value)];
  // A long list is built only when it is opened.
  const ontoggle = () => list.replaceChildren(table(['#Frame', 'Written by', 'Value'], changes.map(row)));
  const writers = [...new Set(made.map(change => change.by))];
  return html('details', { ontoggle, ...(changes.length <= 5 && { open: '' }) },
    html('summary', {}, html('b', {}, component ? code(component) : 'The entity'),
      `: ${count(made.length)} ${made.length === 1 ? 'change' : 'changes'}`, made.length > 0 && [', by ', joined(writers.map(prose))],
      html('div', { class: 'curves' }, curves(changes, frames))),
    list);
}

if (data.history) {
  const { label, frames, changes } = data.history;
  const parts = [...Map.groupBy(changes, change => change.component)].map(([component, own]) => historyOf(component, own, frames));
  show('history', html('section', {}, html('h2', {}, `History of entity ${label}, frames ${count(frames[0])} to ${count(frames[1])}`),
    parts.length ? parts : note('It has not lived in these frames.')));
}
