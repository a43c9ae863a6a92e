// Draws /d/UID?from=MS&to=MS&var-NAME=VALUE with Grafana's Apache-licensed libraries. The grid is our own.
import { createTheme, dateTime, ThemeContext } from '@grafana/data';
import { sceneGraph } from '@grafana/scenes';
import { GlobalStyles, PanelChrome } from '@grafana/ui';
import { createElement as h } from 'react';
import { createRoot } from 'react-dom/client';
import 'uplot/dist/uPlot.min.css';
import { prepare } from './fields.js';
import { body } from './panels.js';
import { frames } from './prometheus.js';
import { copies, dashboardScope } from './variables.js';

const COLUMNS = 24, ROW_HEIGHT = 38, GAP = 8;

const url = new URLSearchParams(location.search);
const theme = createTheme({ colors: { mode: 'dark' } });
const [from, to] = ['from', 'to'].map((end) => dateTime(Number(url.get(end)) || url.get(end)));
const range = { from, to, raw: { from, to } };

async function drawPanel(panel, scope, share) {
  const replaceVariables = (text, variables, format) => sceneGraph.interpolate(scope, text, variables, format);
  const title = replaceVariables(panel.title, {}, 'text');
  const width = Math.floor((document.body.clientWidth - 3 * GAP) * share) - GAP;
  const answers = await frames(panel.targets, scope, range, panel.maxDataPoints || width);
  const content = body({ panel, frames: await prepare(panel, answers, replaceVariables, theme), replaceVariables,
    theme, range });
  return h('div', { className: 'panel', 'data-title': title, 'data-type': panel.type },
    h(PanelChrome, { title, description: panel.description, width, height: panel.gridPos.h * ROW_HEIGHT - GAP,
      padding: ['table', 'stat'].includes(panel.type) ? 'none' : 'md' }, content));
}

const line = (tag, text) => h(tag, { style: { width: '100%', margin: 0 } }, text);

function drawRow([row, ...panels], scope) {
  return [line('h5', sceneGraph.interpolate(scope, row.title, {}, 'text')), ...panels.flatMap((panel) => {
    const scopes = copies(scope, panel.repeat);
    const share = panel.repeat ? 1 / Math.min(scopes.length, panel.maxPerRow) : panel.gridPos.w / COLUMNS;
    return scopes.map((copy) => drawPanel(panel, copy, share));
  })];
}

async function draw() {
  const dashboard = await (await fetch(`${location.pathname}.json`)).json();
  const scope = await dashboardScope(dashboard, url, range);
  const rows = [];
  for (const panel of dashboard.panels) {
    if (panel.type === 'row') rows.push([]);
    rows.at(-1).push(panel);
  }
  const parts = await Promise.all(rows.flatMap((row) => copies(scope, row[0].repeat).flatMap(
    (copy) => drawRow(row, copy))));
  const marks = await Promise.all(dashboard.annotations.list.map(async ({ name, target }) => (
    (await frames([target], scope, range, 1000)).length ? name : [])));
  const chosen = scope.state.$variables.state.variables.map(
    (variable) => `${variable.state.label}: ${variable.getValueText ? variable.getValueText() : variable.getValue()}`);
  const style = { display: 'flex', flexWrap: 'wrap', gap: GAP, padding: 2 * GAP };

  createRoot(document.querySelector('main')).render(h(ThemeContext.Provider, { value: theme }, h(GlobalStyles),
    h('div', { id: 'grid', style, 'data-marks': marks.flat().join() }, line('h4', dashboard.title),
      line('p', chosen.join(' · ')), ...parts)));
}

window.drawn = draw();
