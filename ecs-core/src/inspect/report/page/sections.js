
// The summary, the lists, and the panel about the selected system.
const note = text => html('p', { class: 'note' }, prose(text));
const sum = numbers => numbers.reduce((total, number) => total + number, 0);

/** A heading that begins with `#` marks a column of numbers. */
function table(headings, rows, ifEmpty) {
  const style = column => ({ class: headings[column].startsWith('#') ? 'number' : '' });
  if (!rows.length) return note(ifEmpty);
  return html('table', {},
    html('tr', {}, headings.map((heading, column) => html('th', style(column), heading.replace('#', '')))),
    rows.map(row => html('tr', {}, row.map((cell, column) => html('td', style(column), cell)))));
}

function holdups(list) {
  const names = list.slice(0, 6).map(holdup => [systemLink(holdup.system), holdup.data && [' over ', code(holdup.data)]]);
  return [joined(names), list.length > 6 && ` and ${list.length - 6} more`];
}

const written = node => node.kind === 'WholeWorld' ? 'the whole world' : joined(node.writes.map(code));

function drawSystems() {
  const rows = nodes.filter(node => node.kind !== 'Playback' && isFound(node));
  show('systems', table(['System', '#Time', 'Writes', 'Reads'], rows.map(node => [link(node), data.frameCount > 0 && time(node.time), written(node), joined(node.reads.map(code))]), 'None.'));
}

const part = (title, items) => items.length > 0 && [html('h3', {}, title), html('ul', {}, items.map(item => html('li', {}, item)))];

function drawOverview() {
  const longest = criticalNodes.toSorted((a, b) => b.time - a.time).slice(0, 3);
  show('details',
    html('h2', {}, 'Where to look first'),
    note('Click a system anywhere on this page to see what it waits for, and why.'),
    part('Longest on the critical path', longest.map(node => [link(node), `: ${time(node.time)}`])),
    part('Most expensive sync points', data.syncPoints.slice(0, 3).map(point => [point.system && [systemLink(point.system), ', '], prose(point.cause), `: ${time(point.cost)}`])));
}

function drawDetails() {
  const node = selected;
  if (!node) return drawOverview();
  const frame = data.frames.length ? shownSpan() : { start: 0, end: -1 };
  const isInFrame = span => span.start >= frame.start && span.start <= frame.end;
  const runs = data.jobs.filter(job => job.name === node.name && job.facts.step === node.job && job.facts.kind !== 'Help' && isInFrame(job));
  const waits = data.waits.filter(wait => wait.facts.system === node.name && wait.facts.for.length && isInFrame(wait));
  show('details',
    html('h2', {}, node.label),
    node.label !== node.name && html('p', { class: 'note' }, node.name),
    node.time > 0 && html('p', {}, `${time(node.time)} a frame`, node.step >= 0 && [', on the ', html('b', { class: 'critical' }, 'critical path')]),
    part('Waits for', node.edges.length ? node.edges.map(edge => [link(nodes[edge.from]), [...new Set(edge.reasons)].map(reason => html('div', {}, prose(reason)))]) : ['nothing']),
    part('In the frame on show', [
      ...waits.map(({ facts }) => [`waited ${time(facts.waited_us)} (`, prose(facts.cause), ') for ', holdups(facts.for)]),
      ...runs.map(job => `${time(length(job))} on ${data.threads[job.thread]}: ${jobText(job.facts)}`)]),
    part('Holds up', node.dependents.filter(({ edge }) => !edge.implied).map(({ node, edge }) => [link(node), ': ', html('code', {}, edge.label)])),
    part('Writes', node.kind === 'WholeWorld' || node.writes.length ? [written(node)] : []),
    part('Reads', node.reads.length ? [joined(node.reads.map(code))] : []),
    part('Not fused', node.unfused ? [['with ', link(nodes[node.index - 1]), ': ', prose(node.unfused)]] : []));
}

const criticalNodes = data.criticalPath.map(index => nodes[index]), criticalTime = sum(criticalNodes.map(node => node.time));
const figures = [
  data.frameCount && [time(data.frameTime), `a frame (mean of ${data.frameCount})`],
  data.frameCount && [time(criticalTime), 'critical path'],
  data.frameCount && [data.threads.length, data.threads.length === 1 ? 'thread' : 'threads'],
  [new Set(nodes.filter(node => !['Playback', 'Condition'].includes(node.kind)).map(node => node.name)).size, 'systems'],
  [count(sum(data.tables.map(table => table.rows))), 'entities'],
  [bytes(sum(data.tables.map(table => table.allocated))), 'in tables'],
];
show('summary', figures.filter(Boolean).map(([value, what]) => html('span', {}, html('b', {}, value), ` ${what}`)));
show('warnings', data.warnings.map(warning => html('p', { class: 'warning' }, html('b', {}, 'Warning: '), prose(warning))));
show('sync-points', table(['#Cost', '#Stopped', 'Where', 'Waits for', 'Advice'], data.syncPoints.map((point, rank) => [
  html('b', {}, time(point.cost)), time(point.stopped),
  [point.system && html('div', {}, systemLink(point.system)), html('div', { class: 'whole' }, prose(point.cause)), point.location && html('div', {}, html('code', {}, point.location))],
  point.for.length ? holdups(point.for) : 'nothing',
  point.advice === data.syncPoints[rank - 1]?.advice ? 'As above.' : prose(point.advice),
]), data.frameCount ? 'None: the frame\'s thread never had to stop.' : 'No frame was traced.'));
show('critical-path', table(['System', '#Time', '#Share', 'Waits for the one above, because'], criticalNodes.map((node, step) => [
  link(node), time(node.time), `${Math.round(100 * node.time / criticalTime)}%`,
  step > 0 && prose(node.edges.find(edge => edge.from === data.criticalPath[step - 1]).reasons[0]),
]), 'No system was traced.'));
show('loops', table(['System', 'Version', '#Rows', '#A row'], data.loops.map(loop => [systemLink(loop.system), loop.version, count(loop.rows), `${loop.nanos.toFixed(2)} ns`]), 'No loop was traced.'));
show('unfused', table(['First', 'Second', 'Why'], nodes.filter(node => node.unfused).map(node => [link(nodes[node.index - 1]), link(node), prose(node.unfused)]), 'None.'));
show('tables', table(['#Entities', '#Used', '#Allocated', 'Components'], [...data.tables].sort((a, b) => b.allocated - a.allocated).filter(table => table.allocated).map(table => [
  count(table.rows), bytes(table.used), bytes(table.allocated), joined(table.components.map(code)),
]), 'The world has no entities.'));
show('not-run', table(['System', '#Frames', 'Why'], data.notRun.map(({ system, frames, reason }) => [systemLink(system), count(frames), prose(reason)]), 'None.'));
show('clashes', data.clashes.length ? data.clashes.map(clash => html('p', {}, prose(clash))) : note('None.'));
show('skipped', table(['System', '#Commands, since the world was made'], data.skippedCommands.map(({ system, count: skipped }) => [systemLink(system), count(skipped)]), 'None.'));

selectionListeners.push(drawDetails);
byId('search').addEventListener('input', drawSystems);
window.addEventListener('resize', () => { drawGraph(); drawTimeline(); });
drawSystems();
select(null);
