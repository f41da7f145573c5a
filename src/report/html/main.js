// The header, and showing the view that the address names. The keys 1 to 6 go to the tabs.

const TABS = [['findings', 'Findings'], ['source', 'Source'], ['flame', 'Flame graph'], ['traces', 'Traces'], ['timeline', 'Timeline'], ['reasons', 'Reasons']];
const VIEWS = new Map(Object.entries({
  findings: findingsView, source: sourceView, flame: flameView, traces: tracesView, trace: traceView, timeline: timelineView, reasons: reasonsView,
}));
const main = document.querySelector('main');
const tabs = TABS.map(([view, name], index) => h('a', { href: address(view), title: `Key ${index + 1}` }, name));

async function show() {
  const { hash } = location, query = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  const view = VIEWS.has(query.view) ? query.view : 'findings', tab = view === 'trace' ? 'traces' : view;
  const content = await VIEWS.get(view)(query);
  if (hash !== location.hash) return;
  tabs.forEach((link, index) => { link.ariaCurrent = TABS[index][0] === tab ? 'page' : null; });
  main.replaceChildren(...[content].flat());
  const chosen = main.querySelector('.chosen');
  (chosen?.href ? chosen : main).focus({ preventScroll: true });
  if (chosen) chosen.scrollIntoView({ block: 'center' }); else scrollTo(0, 0);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

document.title = `${data.title} · offramp`;
document.querySelector('header').append(h('h1', {}, 'offramp', faint(data.title)), h('nav', {}, tabs),
  h('button', { onclick: switchTheme, 'aria-label': 'Switch between light and dark' }, '◐'));
addEventListener('keydown', event => {
  if (!event.ctrlKey && !event.metaKey && !event.altKey && event.target.tagName !== 'SELECT') tabs[event.key - 1]?.click();
});
addEventListener('hashchange', show);
show();
