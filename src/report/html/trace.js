// One trace at every stage. Each row knows its source line, its bytecode (`step`) and perhaps its IR instruction
// (`value`). Choosing a row marks those that are the same thing strongly, and the rest of its line faintly.

// An instruction knows the stage that `made` it and the one that `removed` it, as indices into these.
const STAGES = ['as asked for, before any pass', 'after folding', 'after common subexpressions', 'after forwarding', 'after sinking',
  'after loop peeling', 'after dead code removal'];
const SNAPSHOT = / exit \d+ (\w+) (\[.*\])$/;

async function readListing(id) {
  const packed = document.getElementById(`listing-${id}`)?.textContent, runOf = [];
  if (!packed) return null;
  const bytes = new Blob([Uint8Array.from(atob(packed), letter => letter.charCodeAt(0))]);
  const listing = await new Response(bytes.stream().pipeThrough(new DecompressionStream('deflate'))).json();
  const lines = listing.lines.map(([steps, file, line, depth, text], run) => {
    runOf.push(...Array(steps).fill(run));
    return { run, file, line, depth, text };
  });
  const rows = stage => listing[stage].map(([step, text, note, value, exit, made, removed]) =>
    ({ run: runOf[step], step, text, note, value, exit, made: made ?? 0, removed: removed ?? Infinity }));
  const passes = rows('passes'), opt = passes.filter(row => row.removed === Infinity), byValue = new Map(opt.map(row => [row.value, row]));
  const ranges = listing.ranges.filter(([value]) => byValue.has(value))
    .map(([value, end, home, isSpilled]) => ({ ...byValue.get(value), end, home, isSpilled }));
  return { lines, bytecode: rows('bytecode'), passes, opt, asm: rows('asm'), ranges };
}

// Panes that choose together.
function linkedPanes() {
  const panes = new Set();
  let choice;
  function choose(row, origin) {
    choice = row;
    for (const pane of panes) {
      const level = ['value', 'step', 'run'].find(key => Number.isInteger(row[key]) && pane.rows.some(other => other[key] === row[key]));
      const isSame = other => level !== undefined && other[level] === row[level];
      pane.rows.forEach((other, index) => {
        pane.list.children[index].classList.toggle('chosen', isSame(other));
        pane.list.children[index].classList.toggle('kin', other.run === row.run);
      });
      // A bytecode of a loop is there twice, so go to the nearer of the two.
      const [nearest] = largestFirst(pane.rows.filter(isSame), other => -Math.abs(other.value - row.value) || 0);
      pane.cursor = pane.rows.indexOf(pane === origin ? row : nearest);
      const element = pane.list.children[pane.cursor];
      if (pane === origin) element.scrollIntoView({ block: 'nearest' });
      else if (element) pane.list.scrollTop = element.offsetTop - pane.list.clientHeight / 2;
    }
  }
  // `views` maps a title to rows and a way to draw one. If there are several, a menu picks among them.
  function pane(name, views) {
    const titles = Object.keys(views), list = h('div', { class: 'rows', tabindex: 0, 'aria-label': titles[0] }), state = { list, cursor: -1 };
    function show(title) {
      const [rows, draw] = views[title];
      state.rows = rows;
      list.replaceChildren(...rows.map(row => fill(draw(row), { onclick: () => choose(row, state) }, [])));
      if (choice) choose(choice);
    }
    list.onkeydown = event => {
      const row = state.rows[state.cursor + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
      if (row) { event.preventDefault(); choose(row, state); }
    };
    panes.add(state);
    show(titles[0]);
    const menu = h('select', { 'aria-label': 'Stage', onchange: event => show(event.target.value) }, titles.map(title => h('option', {}, title)));
    return h('section', { id: name }, h('h2', {}, titles.length > 1 ? ['IR', menu] : titles[0]), list);
  }
  return { pane, choose };
}

function tracePanes(trace, listing, chosenExit) {
  const { pane, choose } = linkedPanes(), last = listing.opt.at(-1).value;
  const taken = new Map((exitsByTrace.get(trace.id) ?? []).map(exit => [exit.exit, exit]));
  const guards = listing.opt.filter(row => SNAPSHOT.test(row.text)), row = (kind, ...children) => h('div', { class: `row ${kind}` }, children);
  const untabbed = link => link instanceof Element ? fill(link, { tabindex: -1 }, []) : link;
  const failures = exit => taken.has(exit) && h('b', { class: 'hot' }, ` ${brief(taken.get(exit).count)}×`);
  const instruction = stage => ({ text, exit, made, removed }) => {
    const [, name, operation] = text.replace(SNAPSHOT, '').match(/^(\S+) (.*)/s);
    return row(removed === stage ? 'dead' : operation === 'loop' ? 'mark' : made && made === stage ? 'new' : '',
      faint(name.padEnd(6)), operation, exit !== null && [faint(`  → exit ${exit}`), failures(exit)]);
  };
  const stages = STAGES.map((title, stage) => {
    const rows = listing.passes.filter(({ made, removed }) => made <= stage && removed >= stage);
    return [`${title} (${rows.filter(({ removed }) => removed > stage).length})`, [rows, instruction(stage)]];
  });
  const numbered = (width, note) => ({ text, ...rest }) => {
    const [, first, others] = text.match(/^(\S*) ?(.*)/s);
    return row('', faint(first.slice(-width).padStart(width), '  '), others, note?.(rest));
  };
  const snapshot = ({ text, exit }) => {
    const [, reason, slots] = text.match(SNAPSHOT), target = taken.get(exit)?.linked_to ?? null;
    return row('', faint(`${exit}`.padEnd(4)), untabbed(reasonLink(reason)), failures(exit), target !== null && [' → ', untabbed(traceLink(target))], ' ', faint(slots));
  };
  const range = ({ value, end, home, isSpilled }) => row('range', `v${value}`.padEnd(6), home.padEnd(7), h('span', {}, h('i', {
    style: `left: ${100 * value / last}%; width: ${100 * (Math.min(end, last) - value) / last}%; background: var(--${isSpilled ? 'exit' : 'library'})`,
  })));
  const source = line => row('', untabbed(h('a', { href: lineAddress(line), title: place(line) }, `${line.line}`.padStart(4))), '  ', faint('› '.repeat(line.depth)), lua(line.text));
  const element = h('div', { class: 'panes' },
    pane('source', { Source: [listing.lines, source] }),
    pane('bytecode', { Bytecode: [listing.bytecode, numbered(4)] }),
    pane('exits', { 'Exits and their snapshots': [guards, snapshot] }),
    pane('ir', { [`as compiled (${listing.opt.length})`]: [listing.opt, instruction()], ...Object.fromEntries(stages) }),
    pane('ranges', { 'Live ranges, in registers and spilled': [listing.ranges, range] }),
    pane('asm', { 'Machine code': [listing.asm, numbered(4, ({ note }) => note && faint(`  ; ${note}`))] }));
  const guard = guards.find(row => row.exit === chosenExit);
  if (guard) requestAnimationFrame(() => choose(guard));
  return element;
}

async function traceView({ id, exit }) {
  const trace = traces.get(+id), listing = trace && await readListing(trace.id);
  if (!listing) return section(`Trace ${id}`, faint('The report has no listing of it.'));
  const { spills, reloads } = trace.regalloc, chosen = exitsByTrace.get(trace.id)?.find(taken => taken.exit === +exit);
  return [
    section('',
      h('b', {}, `Trace ${trace.id}, ${trace.kind}`), trace.parent !== null && [' of ', traceLink(trace.parent)], ' at ', lineLink(trace),
      faint(` · ${number(trace.runs)} runs · ${percent(shareOf(stacksByTrace.get(trace.id)))} of the time · ${number(trace.code_bytes)} bytes · ` +
        `${spills} spills, ${reloads} reloads · ends by ${trace.end}${trace.alive ? '' : ' · dropped'} · `),
      h('a', { href: address('traces', { from: trace.id }) }, 'graph'),
      h('div', {}, chosen ? [`Exit ${chosen.exit}, `, reasonLink(chosen.reason), `, was taken in ${number(chosen.count)} of ${number(chosen.arrivals)} arrivals. `, prose(chosen.detail)]
        : faint('Choose a row, by a click or the arrow keys, to see it in the other panes.'))),
    tracePanes(trace, listing, +exit),
  ];
}
