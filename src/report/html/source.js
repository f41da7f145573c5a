// A file, shaded by time and marked with counts and exits, beside all that is known of the chosen line.

const countsByLine = new Map(stats.lines.map(line => [place(line), line.count]));
const sideExitsByLine = groups(sideExits, place);
// The browser lays out only those blocks of lines that are in sight.
const LINES_IN_A_BLOCK = 100;

function sourceLine(at, text, hottest, isChosen) {
  const share = shareOf(stacksByLine.get(place(at))), count = countsByLine.get(place(at));
  const exits = sum(sideExitsByLine.get(place(at)) ?? [], exit => exit.count);
  const style = share && `background: color-mix(in srgb, var(--hot) ${4 + 30 * share / hottest}%, transparent)`;
  return h('a', { href: lineAddress(at), class: isChosen ? 'line chosen' : 'line', style: style || null, tabindex: !isChosen && !share && -1 },
    h('span', {}, share ? percent(share) : ''), h('span', {}, count && number(count)), h('span', {}, at.line),
    h('span', {}, lua(text)), exits > 0 && h('span', { class: 'badge' }, `↳ ${brief(exits)}`));
}

function lineDetails(at) {
  const here = items => items.filter(item => place(item) === place(at));
  const part = (title, headings, items, cells) => items.length > 0 && [h('p', {}, h('b', {}, title)), table(headings, items, cells)];
  const stacks = stacksByLine.get(place(at)) ?? [], exits = here(stats.exits);
  const where = groups(stacks, stack => `${stack.phase} ${stack.trace}`).values();
  return section(place(at),
    h('p', {}, `It ran ${number(countsByLine.get(place(at)) ?? 0)} times, and took ${percent(shareOf(stacks))} of the time.`),
    here(stats.timing.findings).map(findingCard),
    part('Exits', ['guard', 'reason', '>count', '>fails', 'goes to'], largestFirst(exits, exit => !exit.routine), exit =>
      [guardLink(exit), reasonLink(exit.reason), number(exit.count), percent(exit.count / exit.arrivals),
        exit.linked_to === null ? 'interpreter' : traceLink(exit.linked_to)]),
    [...new Set(exits.map(exit => exit.detail))].filter(Boolean).slice(0, 4).map(detail => h('p', { class: 'faint' }, prose(detail))),
    part('Time', ['in', '', '>share'], largestFirst(where, shareOf), stacks =>
      [stacks[0].phase, stacks[0].trace !== null && traceLink(stacks[0].trace), percent(shareOf(stacks))]),
    part('Calls', ['callee', 'inlined', 'reason', '>count'], here(stats.inlining), call =>
      [h('code', {}, call.callee), call.inlined ? 'yes' : 'no', reasonLink(call.reason), number(call.count)]),
    part('Invalidations', ['reason', 'name', '>traces'], here(stats.invalidations), dropped =>
      [reasonLink(dropped.reason), h('code', {}, dropped.name), number(dropped.traces)]),
    part('Traces that start here', ['trace', 'kind', '>runs'], here(stats.traces), trace =>
      [traceLink(trace.id), trace.kind, number(trace.runs)]));
}

function sourceView(query) {
  const byFile = groups(data.stacks, stack => lineOf(stack).file), fileShare = file => shareOf(byFile.get(file));
  const files = largestFirst(sources.keys(), fileShare), file = sources.has(query.file) ? query.file : files[0];
  if (file === undefined) return section('No source', faint('No chunk with source text was loaded.'));
  const [hottest] = largestFirst(groups(byFile.get(file) ?? [], stack => lineOf(stack).line).values(), shareOf);
  const line = +query.line || (hottest ? lineOf(hottest[0]).line : 1), most = shareOf(hottest);
  const lines = sources.get(file).map((text, index) => sourceLine({ file, line: index + 1 }, text, most, index + 1 === line));
  const blocks = groups(lines.entries(), ([index]) => Math.floor(index / LINES_IN_A_BLOCK)).values();
  const onkeydown = event => {
    const target = line + { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!lines[target - 1]) return;
    event.preventDefault();
    location.replace(lineAddress({ file, line: target }));
  };
  return h('div', { class: 'split' },
    section('',
      h('div', { class: 'files' }, h('select', { 'aria-label': 'File', onchange: event => { location.hash = address('source', { file: files[event.target.selectedIndex] }); } },
        files.map(name => h('option', { selected: name === file }, `${name} (${percent(fileShare(name))})`))),
        faint('  time, count, line, and ↳ side exits')),
      h('div', { class: 'listing', onkeydown }, [...blocks].map(block => h('div', {}, block.map(([, row]) => row))))),
    lineDetails({ file, line }));
}
