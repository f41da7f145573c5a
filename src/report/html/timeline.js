// What the JIT and the collector did, and when: a lane for each kind of event, with a bar for each slice of the run.

const LANES = { compile: 'compiler', link: 'trace', split: 'library', limit: 'interpreter', invalidate: 'exit', collect: 'collector' };
const SLICES = 220, SLICE_WIDTH = 5, LANE_HEIGHT = 46, LANE_LEFT = 130;

function timelineView({ kind, slice }) {
  const end = data.events.reduce((last, event) => Math.max(last, event.seconds), stats.timing.seconds);
  const sliceOf = event => Math.min(SLICES - 1, Math.floor(SLICES * event.seconds / end));
  const byKind = groups(data.events, event => event.kind), height = Object.keys(LANES).length * LANE_HEIGHT;
  const lanes = Object.entries(LANES).map(([kind, colour], lane) => {
    const events = byKind.get(kind) ?? [], slices = [...groups(events, sliceOf)], floor = (lane + 1) * LANE_HEIGHT;
    const most = Math.max(...slices.map(([, events]) => events.length));
    return [
      svg('a', { href: address('timeline', { kind }) }, svg('text', { x: 0, y: floor - 8 }, `${kind} (${number(events.length)})`)),
      svg('path', { d: `M${LANE_LEFT} ${floor}h${SLICES * SLICE_WIDTH}`, stroke: 'var(--rule)' }),
      slices.map(([slice, { length }]) => {
        const height = 8 + (LANE_HEIGHT - 16) * length / most, x = LANE_LEFT + slice * SLICE_WIDTH;
        return svg('a', { href: address('timeline', { kind, slice }), tabindex: -1 }, svg('title', {}, `${kind}: ${length}`),
          svg('rect', { x, y: floor - height, width: SLICE_WIDTH - 1, height, fill: `var(--${colour})` }));
      }),
    ];
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map(part =>
    svg('text', { x: LANE_LEFT + part * SLICES * SLICE_WIDTH, y: height + 18, 'text-anchor': 'middle', class: 'faint' }, duration(part * end)));
  const isShown = event => (kind ? event.kind === kind : event.kind !== 'collect') && (!slice || sliceOf(event) === +slice);
  const names = new Set(data.reasons.map(reason => reason.name));
  const message = text => text.split(/(\w+_\w+|^\w+$)/).map(word => names.has(word) ? reasonLink(word) : word);
  return [
    section('Timeline', faint('By the wall clock. Choose a lane or a bar to list its events.'),
      svg('svg', { viewBox: `0 0 ${LANE_LEFT + SLICES * SLICE_WIDTH + 40} ${height + 26}` }, lanes, ticks)),
    section('Events', table(['>at', 'kind', 'trace', 'line', ''], data.events.filter(isShown), event =>
      [duration(event.seconds), event.kind, event.trace !== null && traceLink(event.trace), lineLink(event), message(event.message)], 30)),
  ];
}
