// The first view: the figures, what is worth changing, and where the time and the exits are. Also the reasons.

function summary() {
  const { summary, timing, no_jit } = stats, byPhase = groups(data.stacks, stack => stack.phase);
  const figure = (value, name) => h('div', {}, h('b', {}, value), faint(name));
  const share = phase => shareOf(byPhase.get(phase));
  return section('',
    h('div', { class: 'figures' },
      figure(duration(timing.seconds), 'of processor time'),
      figure(percent(summary.ratio_in_jit), 'of bytecodes in traces'),
      figure(number(summary.traces_compiled), `traces, ${number(Math.ceil(summary.code_bytes / 1024))} KiB`),
      figure(percent(summary.side_exit_rate), `side-exit rate, in ${brief(summary.trace_runs)} runs`),
      figure(percent(summary.interpreter_exit_rate), 'to the interpreter'),
      figure(number(summary.invalidations), 'invalidations')),
    no_jit && h('p', {}, `There is no JIT: ${no_jit}.`),
    h('div', { class: 'shares' }, PHASES.map(phase => h('i', { style: `flex: ${share(phase)}; background: var(--${phase})` }))),
    legend(phase => `${phase} ${percent(share(phase))}`));
}

const findingCard = finding => h('div', { class: 'finding' },
  h('b', {}, `${Math.round(100 * finding.share)}%`, h('small', {}, 'of the run')),
  h('div', {},
    h('b', {}, lineLink(finding), ' · ', reasonLink(finding.reason)),
    faint(` · ${number(finding.count)} times · the cause is in the ${finding.cause === 'jit' ? 'JIT' : 'script'}`),
    finding.source && h('pre', {}, lua(finding.source)),
    h('p', {}, prose(finding.message))));

function findingsView() {
  const { findings } = stats.timing;
  const lines = largestFirst([...stacksByLine.values()].filter(stacks => lineOf(stacks[0]).line), shareOf);
  const sites = [...groups(sideExits, exit => `${exit.reason} ${place(exit)}`).values()];
  const total = exits => sum(exits, exit => exit.count);
  const text = at => h('code', { class: 'clipped' }, lua((sources.get(at.file)?.[at.line - 1] ?? '').trim()));
  return [
    summary(),
    section(findings.length ? 'Worth a look' : 'Nothing is worth changing',
      findings.length ? findings.map(findingCard) : faint('No exit, invalidation or limit costs 2% of the run.')),
    h('div', { class: 'pair' },
      section('Where the time went', table(['>time', 'line', ''], lines, stacks =>
        [percent(shareOf(stacks)), lineLink(lineOf(stacks[0])), text(lineOf(stacks[0]))])),
      section('Side exits', table(['reason', 'line', '>count', '>to interpreter'], largestFirst(sites, total), exits =>
        [reasonLink(exits[0].reason), lineLink(exits[0]), number(total(exits)), number(sum(exits, exit => exit.to_interpreter))])),
      section('Invalidations', table(['reason', 'name', 'written at', '>traces'], stats.invalidations, dropped =>
        [reasonLink(dropped.reason), h('code', {}, dropped.name), lineLink(dropped), number(dropped.traces)])),
      section('Limits and refused splits', table(['reason', 'line'], [...stats.limits, ...stats.splitting.refusals], limit =>
        [reasonLink(limit.reason), lineLink(limit)]))),
  ];
}

function reasonsView({ name }) {
  const entry = reason => h('div', { class: `reason-text ${reason.name === name ? 'chosen' : ''}` },
    h('b', {}, reason.name),
    h('p', {}, prose(`${reason.meaning} ${reason.normal}`)),
    reason.advice && h('p', {}, faint('What to do: '), prose(reason.advice)));
  return [...groups(data.reasons, reason => reason.kind)].map(([kind, reasons]) => section(`Reasons: ${kind}`, reasons.map(entry)));
}
