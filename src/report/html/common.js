// The data, and the pieces that every view is made of. Strings only ever become text nodes and attribute values.

const data = JSON.parse(document.getElementById('data').textContent);
const { stats } = data;
const sources = new Map(data.sources);
const traces = new Map(stats.traces.map(trace => [trace.id, trace]));
const PHASES = ['trace', 'interpreter', 'library', 'exit', 'compiler', 'collector'];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else if (value || value === 0) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
const largestFirst = (items, amount) => [...items].sort((one, other) => amount(other) - amount(one));
const numberFormat = new Intl.NumberFormat('en'), briefFormat = new Intl.NumberFormat('en', { notation: 'compact' });
const number = numberFormat.format, brief = briefFormat.format;
const percent = share => `${(100 * (share || 0)).toFixed(1)}%`;
const duration = seconds => seconds < 1 ? `${+(1000 * seconds).toPrecision(3)} ms` : `${seconds.toFixed(2)} s`;
const place = at => at.line ? `${at.file}:${at.line}` : at.file;
const shortPlace = at => place(at).split('/').pop();

function groups(items, key) {
  const found = new Map();
  for (const item of items) found.get(key(item))?.push(item) ?? found.set(key(item), [item]);
  return found;
}

for (const stack of data.stacks) stack.frames = stack.frames.map(index => data.frames[index]);
const sampled = sum(data.stacks, stack => stack.seconds);
const shareOf = (stacks = []) => sum(stacks, stack => stack.seconds) / sampled || 0;
const lineOf = stack => stack.frames.findLast(frame => frame.line) ?? { file: '', line: 0 };
const stacksByTrace = groups(data.stacks, stack => stack.trace);
const stacksByLine = groups(data.stacks, stack => place(lineOf(stack)));
const exitsByTrace = groups(stats.exits, exit => exit.trace);
const sideExits = stats.exits.filter(exit => !exit.routine);

// Every state of the page has an address, so links, the keyboard and the Back button all work by themselves.
const address = (view, query = {}) => `#${new URLSearchParams({ view, ...query })}`;
const lineAddress = ({ file, line }) => address('source', { file, line });
const lineLink = at => sources.has(at.file) ? h('a', { href: lineAddress(at), class: 'to-line', title: place(at) }, shortPlace(at)) : place(at);
const reasonLink = name => h('a', { href: address('reasons', { name }), class: 'to-reason' }, name);
const traceLink = id => traces.has(id) ? h('a', { href: address('trace', { id }) }, `trace ${id}`) : `trace ${id}`;
const guardLink = ({ trace, exit }) =>
  h('a', { href: address('trace', { id: trace, exit }), class: 'to-guard' }, `guard ${trace}/${exit}`);

const faint = (...children) => h('span', { class: 'faint' }, children);
const section = (title, ...children) => h('section', {}, title && h('h2', {}, title), children);
const prose = text => text.split('`').map((part, index) => index % 2 ? h('code', {}, part) : part);
const legend = label => h('div', { class: 'legend' },
  PHASES.map(phase => h('span', {}, h('i', { style: `background: var(--${phase})` }), label(phase))));

// A heading that starts with `>` is of a column of numbers. Rows are only made when they are asked for.
function table(headings, items, cells, atFirst = 10) {
  if (!items.length) return h('p', { class: 'faint' }, 'None.');
  const align = column => ({ class: headings[column].startsWith('>') && 'number' });
  const body = h('tbody', {}), more = h('button', { onclick: () => show(200) });
  function show(count) {
    const next = items.slice(body.children.length, body.children.length + count);
    body.append(...next.map(item => h('tr', {}, cells(item).map((cell, column) => h('td', align(column), cell)))));
    more.textContent = `${number(items.length - body.children.length)} more`;
    more.hidden = items.length === body.children.length;
  }
  show(atFirst);
  const head = h('tr', {}, headings.map((heading, column) => h('th', align(column), heading.replace('>', ''))));
  return [h('table', {}, h('thead', {}, head), body), more];
}

const TOKEN = /(--.*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\b(and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|then|true|until|while)\b/;
const lua = text => text.slice(0, 400).split(TOKEN).map((part, index) =>
  part && index % 4 ? h('span', { class: ['', 'comment', 'string', 'keyword'][index % 4] }, part) : part);
