// Sampled time as a flame graph that hangs downwards: each function, those that it calls, and then lines.

const FLAME_ROW = 26;

// The boxes, numbered so that an address can name one. The first is the whole run.
function flameBoxes() {
  const boxes = [];
  function add(name, parent, more) {
    const box = { id: boxes.length, name, parent, seconds: 0, children: new Map(), ...more };
    boxes.push(box);
    return box;
  }
  const root = add('the whole run');
  for (const stack of data.stacks) {
    const at = lineOf(stack), path = stack.frames.map(frame => [`${frame.name} ${frame.file}`, frame.name, { file: frame.file }]);
    path.push([`${place(at)} ${stack.phase}`, `${shortPlace(at)} ${stack.phase}`, { phase: stack.phase, at }]);
    let box = root;
    root.seconds += stack.seconds;
    for (const [key, name, more] of path) {
      if (!box.children.has(key)) box.children.set(key, add(name, box, more));
      box = box.children.get(key);
      box.seconds += stack.seconds;
    }
  }
  return boxes;
}

function flameView({ zoom }) {
  if (!sampled) return section('No samples', faint('The run was too short to be sampled.'));
  const boxes = flameBoxes(), top = boxes[zoom] ?? boxes[0], drawn = [];
  let rows = 0;
  function draw(box, left, row) {
    const width = Math.min(100, 100 * box.seconds / top.seconds);
    const colour = box.phase ? `var(--${box.phase})` : `color-mix(in srgb, var(--hot) ${22 + 20 * box.seconds / sampled}%, var(--page))`;
    drawn.push(h('a', {
      href: box.at?.line ? lineAddress(box.at) : address('flame', { zoom: box.id }),
      title: `${box.name}${box.file ? ` in ${box.file}` : ''}: ${duration(box.seconds)}, ${percent(box.seconds / sampled)}`,
      style: `left: ${left}%; width: ${width}%; top: ${row * FLAME_ROW}px; background: ${colour}`,
    }, width > 2 && `${box.name} · ${percent(box.seconds / sampled)}`));
    rows = Math.max(rows, row + 1);
  }
  function descend(box, left, row) {
    if (box.seconds / top.seconds < 0.004) return;
    draw(box, left, row);
    for (const child of largestFirst(box.children.values(), child => child.seconds)) {
      descend(child, left, row + 1);
      left += 100 * child.seconds / top.seconds;
    }
  }
  const ancestors = box => box.parent ? [...ancestors(box.parent), box.parent] : [];
  ancestors(top).forEach((box, row) => draw(box, 0, row));
  descend(top, 0, rows);
  const owner = stack => stack.frames.at(-1);
  const hottestLine = stacks => lineOf(largestFirst(groups(stacks, stack => lineOf(stack).line).values(), shareOf)[0][0]);
  const functions = groups(data.stacks.filter(owner), stack => `${owner(stack).name} ${owner(stack).file}`).values();
  return [
    section('Flame graph',
      faint('Below a function are those that it calls, and its lines. Choose a function to zoom in on its smaller parts, or a line to see it.'),
      legend(phase => phase), h('div', { class: 'flame', style: `height: ${rows * FLAME_ROW}px` }, drawn)),
    section('Functions, by their own time', table(['function', 'hottest line', '>time', ...PHASES.map(phase => `>${phase}`)],
      largestFirst(functions, shareOf), stacks => [h('code', {}, owner(stacks[0]).name), lineLink(hottestLine(stacks)), percent(shareOf(stacks)),
        ...PHASES.map(phase => faint(percent(shareOf(stacks.filter(stack => stack.phase === phase)))))], 15)),
  ];
}
