// Traces and the exits that join them. Thousands cannot be drawn, so the graph grows from one trace along its
// heaviest exits, as a tree. The other edges among those traces are dashed.

const NODE = { width: 170, height: 40, column: 330, row: 52 }, MOST_NODES = 36, MOST_COLUMNS = 4, MOST_CHILDREN = 5;

function growTrees(starts) {
  const nodes = new Map(), roots = [];
  for (const start of starts) {
    if (nodes.has(start.id) || nodes.size >= MOST_NODES) continue;
    const queue = [{ trace: start, column: 0, children: [] }];
    nodes.set(start.id, queue[0]);
    roots.push(queue[0]);
    for (const node of queue) {
      for (const exit of node.column + 1 < MOST_COLUMNS ? exitsByTrace.get(node.trace.id) ?? [] : []) {
        const trace = traces.get(exit.linked_to), child = { trace, exit, column: node.column + 1, children: [] };
        if (!trace && exit.count < node.trace.runs / 1000) continue;
        if (nodes.has(exit.linked_to) || node.children.length >= MOST_CHILDREN || nodes.size >= MOST_NODES) continue;
        node.children.push(child);
        if (trace) { nodes.set(trace.id, child); queue.push(child); }
      }
    }
  }
  return { nodes, roots };
}

function traceGraph(starts) {
  const { nodes, roots } = growTrees(starts), edges = [], boxes = [];
  const heaviest = stats.exits[0]?.count ?? 1;
  let rows = 0;
  function position(node) {
    [node.x, node.y] = [20 + node.column * NODE.column, 8 + rows * NODE.row];
    if (node.children.length) node.children.forEach(position); else rows += 1;
  }
  function edge(from, to, exit, isBack) {
    const [x1, y1, x2, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.x, to.y + NODE.height / 2];
    const d = isBack ? `M${from.x + 30} ${from.y + NODE.height}C${from.x + 30} ${y1 + 42} ${to.x + 60} ${y2 + 42} ${to.x + 60} ${to.y + NODE.height}`
      : `M${x1} ${y1}C${x1 + 30} ${y1} ${x1 + 10} ${y2} ${x1 + 44} ${y2}H${x2}`;
    edges.push(svg('path', { d, class: `edge ${isBack ? 'back' : ''} ${exit.routine ? '' : 'side'}`, 'stroke-width': 1 + (isBack ? 2 : 7) * Math.sqrt(exit.count / heaviest) },
      svg('title', {}, `${exit.reason} at ${place(exit)}: ${number(exit.count)} times, from trace ${exit.trace} to ${exit.linked_to ?? 'the interpreter'}`)));
    if (isBack) return;
    const label = (href, dy, text) => svg('a', { href }, svg('text', { x: x2 - 6, y: y2 + dy, class: 'label', 'text-anchor': 'end' }, text));
    boxes.push(label(address('reasons', { name: exit.reason }), -8, exit.reason),
      label(address('trace', { id: exit.trace, exit: exit.exit }), 16, `${brief(exit.count)}×`));
  }
  function draw(node) {
    const { trace, x, y } = node;
    const box = fill => svg('rect', { x, y, width: NODE.width, height: NODE.height, rx: 7, fill: `color-mix(in srgb, var(--${fill}) 55%, var(--card))` });
    if (!trace) return boxes.push(box('interpreter'), svg('text', { x: x + 10, y: y + 24 }, 'interpreter'));
    boxes.push(svg('a', { href: address('trace', { id: trace.id }) }, box(!trace.alive ? 'collector' : trace.kind === 'side' ? 'library' : 'trace'),
      svg('text', { x: x + 10, y: y + 17, 'font-weight': 600 }, `${trace.id} ${trace.kind}`),
      svg('text', { x: x + NODE.width - 8, y: y + 17, 'text-anchor': 'end' }, brief(trace.runs)),
      svg('text', { x: x + 10, y: y + 32, class: 'faint' }, shortPlace(trace).slice(-23))));
    for (const exit of exitsByTrace.get(trace.id) ?? []) {
      const child = node.children.find(child => child.exit === exit), target = child ?? nodes.get(exit.linked_to);
      if (target) edge(node, target, exit, !child);
    }
    node.children.forEach(draw);
  }
  roots.forEach(position);
  roots.forEach(draw);
  return svg('svg', { width: 40 + (MOST_COLUMNS - 1) * NODE.column + NODE.width, height: 30 + rows * NODE.row }, edges, boxes);
}

function tracesView({ from }) {
  const start = traces.get(+from), time = trace => shareOf(stacksByTrace.get(trace.id));
  const ranked = largestFirst(stats.traces, time);
  return [
    section(start ? `Where trace ${from} leads` : 'The busiest traces, and where they lead',
      faint('A trace shows its runs. Edges are exits, thicker for more; side exits are orange, and edges to a trace that is drawn already are dashed.'),
      traceGraph(start ? [start] : stats.traces)),
    section('All traces', table(['trace', 'kind', 'line', 'function', '>time', '>runs', '>bytecodes', '>bytes', '>spills', ''], ranked, trace =>
      [traceLink(trace.id), trace.kind + (trace.alive ? '' : ', dropped'), lineLink(trace), h('code', {}, trace.function), percent(time(trace)),
        number(trace.runs), number(trace.length), number(trace.code_bytes), number(trace.regalloc.spills),
        h('a', { href: address('traces', { from: trace.id }) }, 'graph')], 25)),
  ];
}
