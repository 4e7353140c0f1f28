
// One frame, with a lane for each thread. Sync points are a strip above the lane of the thread that they stop.
const LANE = { left: 110, height: 24, strip: 14, gap: 6, axis: 18 };
const KINDS = { InPlace: 'run in place', Queued: 'queued', Help: 'helping with a split loop', Body: 'on the frame\'s thread', Playback: 'playing its commands' };

const length = span => span.end - span.start;
const holdupText = holdup => short(holdup.system) + (holdup.data ? ` (${short(holdup.data)})` : '');
const hue = name => (nodes.findIndex(node => node.name === name) * 137.5 + 210) % 360;

function jobText({ kind, rows, loop, fused }) {
  const facts = [KINDS[kind], rows !== null && `${count(rows)} rows`, loop && `${loop.replace(/\B[A-Z]/g, ' $&').toLowerCase()} loop`, fused.length && `fused: ${fused.map(short).join(' + ')}`];
  return facts.filter(Boolean).join(', ');
}

function waitText({ facts }) {
  const what = [facts.system && short(facts.system), facts.cause.replaceAll('`', ''), facts.location].filter(Boolean).join(': ');
  return facts.for.length ? `${what}\nwaited ${time(facts.waited_us)} for ${facts.for.map(holdupText).join(', ')}` : what;
}

/** The frame on show. Jobs that `dispatch` left running belong to it. */
function shownSpan() {
  const index = Number(byId('frame').value), { start, end } = data.frames[index];
  const before = data.frames[index + 1]?.start ?? Infinity;
  const own = [...data.jobs, ...data.waits].filter(span => span.start >= start && span.start < before);
  return { start, end: own.reduce((last, span) => Math.max(last, span.end), end) };
}

function drawTimeline() {
  if (!data.frames.length) {
    return show('timeline', html('p', { class: 'note' }, prose('No frame was traced. Call `world.start_trace(60)`, run some frames, and make the report before `stop_trace`.')));
  }
  const frame = shownSpan(), zoom = Number(byId('zoom').value);
  const width = (byId('timeline').offsetWidth - 18) * zoom, scale = (width - LANE.left) / (length(frame) || 1);
  const x = at => LANE.left + (Math.min(Math.max(at, frame.start), frame.end) - frame.start) * scale;
  const isShown = span => span.end >= frame.start && span.start <= frame.end;
  const bar = (span, y, height, color, label, tip, names) => {
    const [left, wide] = [x(span.start), Math.max(1, x(span.end) - x(span.start))];
    return svg('g', { class: `bar ${names.includes(selected?.name) ? 'selected' : ''}`, onclick: () => select(nodeNamed(names[0], span.facts.step) ?? null) },
      svg('title', {}, `${tip}\n${time(length(span))}`),
      svg('rect', { x: left, y, width: wide, height, rx: 2, fill: color }),
      svg('text', { x: left + 4, y: y + height / 2 + 4, 'font-size': height < LANE.height ? 10 : 12 }, clip(label, wide - 4)));
  };

  let y = LANE.axis;
  const lanes = data.threads.map((thread, index) => {
    const stops = data.waits.filter(wait => wait.thread === index && wait.name !== 'dependency' && isShown(wait));
    const strip = stops.map(wait => bar(wait, y, LANE.strip - 1, '#ffd980', waitText(wait).split('\n')[0], waitText(wait), [wait.facts.system]));
    y += stops.length ? LANE.strip : 0;
    const bars = mergedJobs(index, isShown, 2 / scale).map(job => {
      const names = job.facts.fused.length ? job.facts.fused : [job.name];
      const color = `hsl(${hue(job.name)} 62% ${job.facts.kind === 'Help' ? 85 : 76}%)`;
      return bar(job, y, LANE.height, color, names.map(short).join(' + ') + (job.facts.job ? `: ${short(job.facts.job)}` : ''), `${job.name}\n${jobText(job.facts)}`, names);
    });
    const lane = [svg('text', { x: 0, y: y + 16 }, clip(thread, LANE.left - 4)), svg('rect', { x: LANE.left, y, width: width - LANE.left, height: LANE.height, fill: '#f1f3f7' }), strip, bars];
    y += LANE.height + LANE.gap;
    return lane;
  });
  const steps = 5 * zoom, ticks = Array.from({ length: steps + 1 }, (_, step) => {
    const at = length(frame) * step / steps, anchor = step === 0 ? 'start' : step === steps ? 'end' : 'middle';
    return svg('text', { class: 'faint', x: x(frame.start + at), y: 11, 'text-anchor': anchor }, step ? time(at) : '0');
  });
  const scrolled = byId('timeline').scrollLeft;
  show('timeline', svg('svg', { width, height: y }, ticks, lanes));
  byId('timeline').scrollLeft = scrolled;
}

/** One bar for a fused job, and one for the pieces of a loop that follow each other within `gap`. */
function mergedJobs(thread, isShown, gap) {
  const bars = [];
  for (const job of data.jobs.filter(job => job.thread === thread && isShown(job) && (job.facts.fused[0] ?? job.name) === job.name)) {
    const last = bars.at(-1);
    if (job.facts.kind === 'Help' && last?.facts.kind === 'Help' && last.name === job.name && job.start - last.end < gap) last.end = job.end;
    else bars.push({ ...job });
  }
  return bars;
}

if (data.frames.length) {
  const typical = [...data.frames].sort((a, b) => length(a) - length(b))[(data.frames.length - 1) >> 1];
  const picker = (id, options) => html('select', { id, 'aria-label': id, onchange: () => selectionListeners.forEach(listener => listener()) }, options);
  show('frame-picker',
    picker('frame', data.frames.map((frame, value) => html('option', { value }, `frame ${frame.name}: ${time(length(frame))}${frame === typical ? ' (median)' : ''}`))), ' ',
    picker('zoom', [1, 4, 16, 64].map(value => html('option', { value }, `zoom ${value}×`))));
  byId('frame').value = data.frames.indexOf(typical);
}
selectionListeners.push(drawTimeline);
